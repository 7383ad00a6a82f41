package io.sheaf.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.sheaf.client.FileClient;
import io.sheaf.client.FileInfo;
import io.sheaf.client.SheafException;
import io.sheaf.client.Table;
import java.io.Serializable;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskFailureListener;

/**
 * Lets only one attempt at each of a job's partitions send rows, however Spark comes to run a task
 * again. An attempt claims its partition by making a subdirectory of `claims`, which only one can
 * do, and none once the job has ended and dropped `claims`. Unlike items, directories never expire.
 */
record PartitionClaims(Table target, Table claims) implements Serializable {
  private static final int OWNER_ONLY = 0700;
  private static final String FAILURE_FILE = "failure";

  /** Call it in the task, before its first row is sent. */
  void claim(int partition) {
    String directory = claims.directory() + partition + "/";
    try {
      claims.files().create(directory, OWNER_ONLY);
    } catch (SheafException e) {
      if (!e.isNameTaken()) throw e;
      String problem =
          "Spark ran partition %s of the write to %s again after it had begun to send rows, and a "
              + "counter or condition must not apply twice. Some rows may be written, so read the "
              + "table before you repeat the job.%s";
      throw new SheafException(problem.formatted(partition, target, firstFailure(directory)));
    }
    TaskFailureListener recorder = (task, cause) -> recordFailure(directory, cause);
    TaskContext.get().addTaskFailureListener(recorder);
  }

  /** Spark reports only a task's last failure, so the later attempts pass on the first. */
  private void recordFailure(String directory, Throwable cause) {
    FileClient files = claims.files();
    String path = directory + FAILURE_FILE;
    byte[] text = cause.toString().getBytes(UTF_8);
    files.write(path, files.create(path, OWNER_ONLY).id(), 0, text, text.length);
  }

  private String firstFailure(String directory) {
    FileClient files = claims.files();
    String path = directory + FAILURE_FILE;
    try {
      FileInfo file = files.status(path);
      byte[] text = files.read(path, file.id(), 0, (int) file.size()).bytes();
      return " The first attempt failed with " + new String(text, UTF_8);
    } catch (SheafException e) {
      return " The first attempt is still running, or its executor was lost.";
    }
  }
}
