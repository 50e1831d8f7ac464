package io.hotrow;

/** The thread was interrupted while it waited for a call. Nothing was changed, and the interrupt is still set. */
public final class CancelledException extends HotrowException {
  public CancelledException() {
    super("cancelled", "The call was interrupted or cancelled", null);
  }
}
