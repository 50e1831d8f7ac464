package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;

/**
 * A consumer's row in {@code hotrow_cursor}. The row moves in the same transaction as the consumer's work, so the work for
 * each event commits once, however many processes run the consumer.
 *
 * <p>{@link #poll} does all of it. A framework that runs the transactions itself uses {@link #position},
 * {@link EventLog#page} and {@link #advance}. A statement that fails throws {@link SqlFailedException}.
 */
public final class EventCursor {
  /** The consumer's work, which must use the cursor's connection, and must not commit. */
  @FunctionalInterface
  public interface Handler {
    void handle(Event event) throws SQLException;
  }

  private static final int LONGEST_CONSUMER_BYTES = 255;

  private final Transport transport;
  private final EventLog log;
  private final String consumer;

  EventCursor(Transport transport, EventLog log, String consumer) {
    if (consumer.isEmpty() || consumer.getBytes(UTF_8).length > LONGEST_CONSUMER_BYTES) {
      throw new IllegalArgumentException("A consumer's name must have 1 to " + LONGEST_CONSUMER_BYTES + " bytes");
    }
    this.transport = transport;
    this.log = log;
    this.consumer = consumer;
  }

  /** The id of the last event that was handled. It is empty if the consumer has handled none. */
  public OptionalLong position(Connection connection) {
    return transport.tables(connection).cursor(consumer, log.source());
  }

  /**
   * Moves the cursor to the event and runs the handler, in the open transaction of {@code connection}. It throws if the handler
   * has caught an error that ended the transaction, since the move would not commit with the work.
   *
   * @return false if the cursor is no longer at {@code from}, because another process has handled the event
   */
  public boolean advance(Connection connection, OptionalLong from, Event event, Handler handler) {
    Tables tables = transport.tables(connection);
    if (!tables.moveCursor(consumer, log.source(), from, event.id())) {
      return false;
    }
    tables.requireSameTransaction(() -> {
      try {
        handler.handle(event);
      } catch (SQLException e) {
        throw new SqlFailedException("handle the events of " + log.source(), e);
      }
    });
    return true;
  }

  /**
   * Handles the next page of events, each in its own transaction, and returns how many this call committed. If there is no
   * event yet, it waits up to {@code wait}. If the handler throws, that event is rolled back, and the next poll gets it again.
   *
   * @param connection in auto-commit mode, which shows that it has no open transaction, and is left in that mode
   */
  public int poll(Connection connection, Duration wait, Handler handler) {
    try {
      if (!connection.getAutoCommit()) {
        throw new IllegalStateException("poll runs its own transactions, so it needs a connection in auto-commit mode");
      }
      OptionalLong position = position(connection);
      int handled = 0;
      for (Event event : nextPage(connection, position, wait)) {
        if (!handleInTransaction(connection, position, event, handler)) {
          break;
        }
        position = OptionalLong.of(event.id());
        handled++;
      }
      return handled;
    } catch (SQLException e) {
      throw new SqlFailedException("handle the events of " + log.source(), e);
    }
  }

  private List<Event> nextPage(Connection connection, OptionalLong position, Duration wait) {
    try {
      return log.page(position, EventLog.PAGE_SIZE, wait);
    } catch (GoneException e) {
      // Another process, or a reset, may have moved the cursor while this one waited.
      if (position(connection).equals(position)) {
        throw e;
      }
      return List.of();
    }
  }

  private boolean handleInTransaction(Connection connection, OptionalLong from, Event event, Handler handler) throws SQLException {
    connection.setAutoCommit(false);
    try (OwnTransaction transaction = new OwnTransaction(connection)) {
      if (!advance(connection, from, event, handler)) {
        return false;
      }
      transaction.commit();
      return true;
    }
  }

  /** Rolls back whatever was not committed, and then restores auto-commit. */
  private record OwnTransaction(Connection connection) implements AutoCloseable {
    void commit() throws SQLException {
      connection.commit();
    }

    @Override
    public void close() throws SQLException {
      connection.rollback();
      connection.setAutoCommit(true);
    }
  }
}
