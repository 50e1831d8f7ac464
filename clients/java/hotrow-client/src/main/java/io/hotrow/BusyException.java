package io.hotrow;

/** Another caller holds the lock. */
public final class BusyException extends RefusedException {
  public BusyException(String message) {
    super("busy", message);
  }
}
