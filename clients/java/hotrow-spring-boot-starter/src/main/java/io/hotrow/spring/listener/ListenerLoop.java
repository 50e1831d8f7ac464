package io.hotrow.spring.listener;

import io.hotrow.Event;
import io.hotrow.GoneException;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.JdbcOperations;
import org.springframework.transaction.support.TransactionOperations;
import org.springframework.util.backoff.BackOff;
import org.springframework.util.backoff.BackOffExecution;
import org.springframework.util.backoff.ExponentialBackOff;

/** Gives one listener its events until it is stopped. It occupies no database connection while it waits for events. */
final class ListenerLoop implements Runnable {
  private static final Log LOG = LogFactory.getLog(ListenerLoop.class);
  private static final int PAGE_SIZE = 100;
  private static final Duration LONG_POLL = Duration.ofSeconds(20);
  // From 100 ms, doubling up to Spring's default limit of 30 s.
  private static final BackOff BACK_OFF = new ExponentialBackOff(100, 2);

  private final ListenerMethod listener;
  private final JdbcOperations jdbc;
  private final TransactionOperations transaction;
  private volatile boolean stopped;
  private volatile CompletableFuture<?> waitingFor = new CompletableFuture<>();
  // Null unless the last attempt failed.
  private volatile BackOffExecution backOff;

  ListenerLoop(ListenerMethod listener, JdbcOperations jdbc, TransactionOperations transaction) {
    this.listener = listener;
    this.jdbc = jdbc;
    this.transaction = transaction;
  }

  @Override
  public void run() {
    while (!stopped) {
      try {
        handleNextPage();
        backOff = null;
      } catch (RuntimeException | Error e) {
        pauseAfter(e);
      }
    }
  }

  /** Ends a wait, and lets an event that is being handled finish. */
  void stop() {
    stopped = true;
    waitingFor.cancel(true);
  }

  boolean isFailing() {
    return backOff != null;
  }

  private void handleNextPage() {
    OptionalLong position = readPosition();
    List<Event> page = readPage(position);
    for (Event event : page) {
      // One move of the cursor passes over a whole run of events that the listener ignores.
      if (listener.handles(event) || event == page.get(page.size() - 1)) {
        if (stopped || !handle(position, event)) {
          return;
        }
        position = OptionalLong.of(event.id());
        backOff = null;
      }
    }
  }

  private OptionalLong readPosition() {
    return onConnection(listener.cursor()::position);
  }

  private List<Event> readPage(OptionalLong position) {
    try {
      // A retry does not wait, so that a listener with no new events stops counting as failing.
      return cancelOnStop(listener.events().pageAsync(position, PAGE_SIZE, isFailing() ? Duration.ZERO : LONG_POLL)).join();
    } catch (CompletionException e) {
      // Another process may have moved the cursor past the deleted events.
      if (e.getCause() instanceof GoneException && !readPosition().equals(position)) {
        return List.of();
      }
      throw e;
    }
  }

  /** Gives false if another process has moved the cursor. */
  private boolean handle(OptionalLong position, Event event) {
    return transaction.execute(status -> onConnection(connection -> listener.cursor().advance(connection, position, event, listener)));
  }

  private void pauseAfter(Throwable failure) {
    if (stopped) {
      return;
    }
    if (backOff == null) {
      backOff = BACK_OFF.start();
    }
    long pauseMs = backOff.nextBackOff();
    LOG.error("The listener " + listener.name() + " has failed, and will try again in " + pauseMs + " ms", failure);
    CompletableFuture<?> pause = new CompletableFuture<>().completeOnTimeout(null, pauseMs, TimeUnit.MILLISECONDS);
    cancelOnStop(pause).exceptionally(cancelled -> null).join();
  }

  private <T> CompletableFuture<T> cancelOnStop(CompletableFuture<T> future) {
    waitingFor = future;
    if (stopped) {
      future.cancel(true);
    }
    return future;
  }

  private <T> T onConnection(Function<Connection, T> work) {
    return jdbc.execute((ConnectionCallback<T>) work::apply);
  }
}
