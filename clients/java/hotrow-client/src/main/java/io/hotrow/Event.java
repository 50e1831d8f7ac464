package io.hotrow;

import com.fasterxml.jackson.annotation.JsonValue;
import java.time.Instant;

/** A change that a pool or a workflow has committed. */
public final class Event {
  private final Json json;
  private final Pool pool;

  /** {@code pool} is null for an event of a workflow. */
  Event(Json json, Pool pool) {
    this.json = json;
    this.pool = pool;
  }

  /** Each source numbers its events from 1, in commit order and without gaps. */
  public long id() {
    return json.integer("id");
  }

  /** For example {@code stock/products}. */
  public String source() {
    return json.text("source");
  }

  /** For example {@code reservation.expired}. */
  public String type() {
    return json.text("type");
  }

  /** The id of the reservation, restock or adjustment, or the key of the workflow's row. */
  public String subject() {
    return json.text("subject");
  }

  public Instant time() {
    return json.time("time");
  }

  /** The trace of the call that made the change, or null. */
  public String traceparent() {
    return json.text("traceparent");
  }

  public Json data() {
    return json.get("data");
  }

  /** The data of a {@code reservation.*} event. */
  public Reservation reservation() {
    requireType("reservation.");
    return pool.read(data());
  }

  /** The data of a {@code workflow.applied} event. */
  public Workflow.Applied applied() {
    requireType("workflow.applied");
    return Workflow.Applied.from(data());
  }

  /** The whole CloudEvent. Jackson writes an event as this. */
  @JsonValue
  public Json json() {
    return json;
  }

  @Override
  public String toString() {
    return "Event" + json;
  }

  private void requireType(String start) {
    if (!type().startsWith(start)) {
      throw new IllegalStateException("Event " + id() + " of " + source() + " has the type " + type());
    }
  }
}
