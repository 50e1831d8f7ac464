package io.hotrow;

import java.time.Instant;

/**
 * A task as one answer showed it.
 *
 * @param state waiting (also between retries), running, succeeded, failed or cancelled
 * @param at when the task is or was first due
 * @param error that of the latest attempt, or null
 * @param finishedAt null while the task is waiting or running
 * @param replayed whether an earlier request had already enqueued or cancelled it
 */
public record TaskStatus(String id, String state, Instant at, Json payload, long attempts, String error, Instant finishedAt,
    boolean replayed) {
  static TaskStatus from(Json json) {
    return new TaskStatus(json.text("id"), json.text("state"), json.time("at"), json.get("payload"), json.integer("attempts"),
        json.text("error"), json.time("finished_at"), json.flag("replayed"));
  }
}
