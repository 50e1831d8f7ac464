package io.hotrow;

import java.time.Instant;
import java.util.concurrent.CompletionStage;

/**
 * What a {@link Worker} gives its handler: one attempt at a task, or at a scheduled tick. The handler's thread is interrupted
 * when the run is lost, which happens if its lease cannot be renewed or the job's timeout passes.
 *
 * @param <T> the payload
 */
public interface Task<T> {
  /** Null for a scheduled tick. */
  String id();

  /** The time of the tick, or when the task was first due. */
  Instant at();

  /** Counts from 1. */
  long attempt();

  /** Rises with each run of this task, or with each run of the job's ticks. */
  long token();

  /** The task's payload, or the job's for a tick. It is null if there is none. */
  T payload();

  /** The trace of the call that enqueued the task, or null. */
  String traceparent();

  /** Whether the run is still this worker's. Once it is not, another worker may be handling the task. */
  boolean isHeld();

  /** Completes when the run is lost, and never if the handler ends first. */
  CompletionStage<Void> lost();
}
