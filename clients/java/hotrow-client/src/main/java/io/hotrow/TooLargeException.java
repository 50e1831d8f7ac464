package io.hotrow;

/** The request exceeds one of the server's limits. */
public final class TooLargeException extends RefusedException {
  public TooLargeException(String message) {
    super("too_large", message);
  }
}
