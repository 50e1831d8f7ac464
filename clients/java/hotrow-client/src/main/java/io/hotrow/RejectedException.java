package io.hotrow;

/** A constraint or a trigger of the database has rejected the change. */
public final class RejectedException extends RefusedException {
  public RejectedException(String message) {
    super("rejected", message);
  }
}
