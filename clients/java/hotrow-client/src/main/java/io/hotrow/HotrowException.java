package io.hotrow;

/** The failure of a call. Unless it is an {@link OutcomeUnknownException}, the call has changed nothing. */
public abstract class HotrowException extends RuntimeException {
  private final String code;

  HotrowException(String code, String message, Throwable cause) {
    super(message, cause);
    this.code = code;
  }

  /** The code of the HTTP API, such as {@code sold_out}, or one of the client's own. */
  public String code() {
    return code;
  }
}
