package io.hotrow;

/** hotrow or one of its stores could not serve the call within the deadline. Nothing was changed. */
public final class UnavailableException extends HotrowException {
  private final boolean rowLocked;

  public UnavailableException(String message, boolean rowLocked) {
    super("unavailable", message, null);
    this.rowLocked = rowLocked;
  }

  /** Whether the cause was another transaction's lock on one of the call's rows. */
  public boolean rowLocked() {
    return rowLocked;
  }
}
