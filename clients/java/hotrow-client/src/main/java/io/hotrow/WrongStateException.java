package io.hotrow;

import java.time.Instant;

/** The current state of the reservation or the row does not allow the call. */
public final class WrongStateException extends RefusedException {
  /** The transition that set a row's state. {@code actor} may be null. */
  public record Last(String action, String actor, Instant time) {}

  private final String state;
  private final transient Last last;

  public WrongStateException(String message, String state, Last last) {
    super("wrong_state", message);
    this.state = state;
    this.last = last;
  }

  /** Null if the row's column is NULL. */
  public String state() {
    return state;
  }

  /** Null unless a workflow has set the state. */
  public Last last() {
    return last;
  }
}
