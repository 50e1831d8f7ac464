package io.hotrow;

/** hotrow had too many calls until the deadline. Nothing was changed. */
public final class OverloadedException extends HotrowException {
  public OverloadedException(String message) {
    super("overloaded", message, null);
  }
}
