package io.hotrow;

/** The lease ended before its holder was done, so another holder may have run at the same time. */
public final class LeaseLostException extends HotrowException {
  public LeaseLostException(String lock) {
    super("lease_lost", "The lease on the lock " + lock + " has been lost", null);
  }
}
