package io.hotrow;

import java.sql.Connection;

/** Tells the client about the calling thread's database transaction. A framework's integration implements this. */
public interface Transactions {
  /** Whether the thread is inside a transaction. A call that then meets a locked row is not retried. */
  boolean isActive();

  /** The connection of the active transaction. The client neither commits nor closes it. */
  Connection connection();
}
