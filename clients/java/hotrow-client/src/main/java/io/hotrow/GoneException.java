package io.hotrow;

/** The cursor is older than the stored events, or greater than the last event's id. */
public final class GoneException extends RefusedException {
  public GoneException(String message) {
    super("gone", message);
  }
}
