package io.sheaf.client;

/** A refusal by the server or the client, or a failure to reach the server. */
public final class SheafException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private static final long ITEM_EXISTS = -369098809;

  private final int status;
  private final long errorCode;

  public SheafException(String message) {
    this(message, null);
  }

  public SheafException(String message, Throwable cause) {
    super(message, cause);
    status = 0;
    errorCode = 0;
  }

  SheafException(String message, int status, long errorCode) {
    super(message);
    this.status = status;
    this.errorCode = errorCode;
  }

  /** For a call that the client refuses, as the server refuses a bad request. */
  static SheafException invalid(String message) {
    return new SheafException(message, 400, 0);
  }

  /** The HTTP status, or 0 if the server gave no answer. */
  public int status() {
    return status;
  }

  public boolean isNameTaken() {
    return errorCode == ITEM_EXISTS;
  }

  /** Whether a query in order failed in a way that the same query without an order may not. */
  public boolean refusesOrder() {
    return status == 400 || status == 410 || status == 413;
  }

  public boolean isNotFound() {
    return status == 404;
  }
}
