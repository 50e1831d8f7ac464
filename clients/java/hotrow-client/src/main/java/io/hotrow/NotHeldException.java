package io.hotrow;

/** The server no longer has the lease. */
public final class NotHeldException extends RefusedException {
  public NotHeldException(String message) {
    super("not_held", message);
  }
}
