package io.sheaf.hadoop;

import org.junit.experimental.runners.Enclosed;
import org.junit.runner.Description;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;
import org.junit.runner.notification.RunNotifier;
import org.junit.runners.model.RunnerBuilder;

/** Runs a class's nested classes, and fails a test that skips itself. */
public final class NoSkips extends Enclosed {
  public NoSkips(Class<?> outer, RunnerBuilder builder) throws Throwable {
    super(outer, builder);
  }

  @Override
  public void run(RunNotifier notifier) {
    notifier.addListener(
        new RunListener() {
          @Override
          public void testAssumptionFailure(Failure failure) {
            testIgnored(failure.getDescription());
          }

          @Override
          public void testIgnored(Description test) {
            notifier.fireTestFailure(new Failure(test, new AssertionError("The test was skipped")));
          }
        });
    super.run(notifier);
  }
}
