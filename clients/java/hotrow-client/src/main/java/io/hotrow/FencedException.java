package io.hotrow;

import java.sql.SQLException;

/** A later holder of the lock has committed, or could. The transaction must roll back. */
public final class FencedException extends HotrowException {
  public FencedException(String lock, long token, SQLException cause) {
    super("fenced", "A holder of the lock " + lock + " with a higher token than " + token + " has committed", cause);
  }

  FencedException(String lock) {
    super("fenced", "The lease on the lock " + lock + " is no longer held", null);
  }
}
