package io.hotrow;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** The events of one pool or workflow. An empty {@code after} means from the oldest stored event. */
public final class EventLog {
  /** How many events have yet to be relayed to a Kafka topic. {@code since} is null if none are waiting. */
  public record Backlog(String topic, long waiting, Instant since) {}

  static final int PAGE_SIZE = 100;
  private static final Duration LONG_POLL = Duration.ofSeconds(20);

  private final Transport transport;
  private final Route route;
  private final Pool pool;

  EventLog(Transport transport, Route route, Pool pool) {
    this.transport = transport;
    this.route = route;
    this.pool = pool;
  }

  /** For example {@code stock/products}. */
  public String source() {
    return route.name();
  }

  /** The stored events, read page after page. The stream ends when none is left. */
  public Stream<Event> stream(OptionalLong after) {
    return pages(after, last -> page(last, PAGE_SIZE, Duration.ZERO));
  }

  /** The stored events, and then each new one. The stream never ends, so interrupt the thread to stop waiting. */
  public Stream<Event> follow(OptionalLong after) {
    return pages(after, last -> {
      List<Event> page = List.of();
      while (page.isEmpty()) {
        page = page(last, PAGE_SIZE, LONG_POLL);
      }
      return page;
    });
  }

  /**
   * Reads up to {@code limit} events. If there is none yet, it waits up to {@code wait} for one.
   *
   * @throws GoneException if the event that follows {@code after} has been deleted, or {@code after} is past the last id
   */
  public List<Event> page(OptionalLong after, int limit, Duration wait) {
    return Call.await(pageAsync(after, limit, wait));
  }

  public CompletableFuture<List<Event>> pageAsync(OptionalLong after, int limit, Duration wait) {
    Long lastId = after.isPresent() ? after.getAsLong() : null;
    Operation read = Operation.waiting(Durations.notNegative("wait", wait),
        waitMs -> route.get("events", new Query().with("after", lastId).with("limit", limit).with("wait_ms", waitMs)));
    return transport.call(read, reply -> reply.body().list("events", event -> new Event(event, pool)));
  }

  /** The place of a consumer in these events, which is kept in the database. */
  public EventCursor cursor(String consumer) {
    return new EventCursor(transport, this, consumer);
  }

  public List<Backlog> backlog() {
    return Call.await(backlogAsync());
  }

  public CompletableFuture<List<Backlog>> backlogAsync() {
    return transport.call(route.get("backlog", new Query()),
        answer -> answer.list("topics", topic -> new Backlog(topic.text("topic"), topic.integer("waiting"), topic.time("since"))));
  }

  private static Stream<Event> pages(OptionalLong after, Function<OptionalLong, List<Event>> read) {
    Iterable<Event> events = () -> new PageIterator<List<Event>, Event>(() -> read.apply(after),
        last -> last.isEmpty() ? null : read.apply(OptionalLong.of(last.get(last.size() - 1).id())), Function.identity());
    return StreamSupport.stream(events.spliterator(), false);
  }
}
