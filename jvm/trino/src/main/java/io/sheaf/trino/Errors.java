package io.sheaf.trino;

import static io.trino.spi.StandardErrorCode.GENERIC_USER_ERROR;
import static io.trino.spi.StandardErrorCode.NOT_FOUND;
import static io.trino.spi.StandardErrorCode.PERMISSION_DENIED;
import static io.trino.spi.StandardErrorCode.TRANSACTION_CONFLICT;

import io.sheaf.client.SheafException;
import io.trino.spi.ErrorCode;
import io.trino.spi.ErrorCodeSupplier;
import io.trino.spi.ErrorType;
import io.trino.spi.TrinoException;
import java.io.IOException;
import java.io.UncheckedIOException;

/** The client's failures, as Trino classifies and shows them. */
final class Errors {
  private static final ErrorCodeSupplier SERVER_ERROR =
      () -> new ErrorCode(0x7e30_0000, "V3IO_SERVER_ERROR", ErrorType.EXTERNAL);
  private static final String SETTINGS =
      ". In Trino, the catalog properties v3io.api, "
          + "v3io.access-key and v3io.ca-file take the place of the variables";

  interface Call<T> {
    T run() throws IOException;
  }

  private Errors() {}

  static void check(Runnable call) {
    translated(
        () -> {
          call.run();
          return null;
        });
  }

  static <T> T translated(Call<T> call) {
    try {
      return call.run();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (SheafException e) {
      String message = e.getMessage();
      switch (e.status()) {
        case 0 -> throw new TrinoException(SERVER_ERROR, message + SETTINGS, e);
        case 400, 409, 413 -> throw new TrinoException(GENERIC_USER_ERROR, message, e);
        case 401, 403 -> throw new TrinoException(PERMISSION_DENIED, message + SETTINGS, e);
        case 404 -> throw new TrinoException(NOT_FOUND, message, e);
        // Trino retries no error of this kind, and the split would only fail again.
        case 410 -> throw new TrinoException(TRANSACTION_CONFLICT, message, e);
        default -> throw new TrinoException(SERVER_ERROR, message, e);
      }
    }
  }
}
