package io.hotrow;

/** The write may have happened, or may still happen. Repeat the call with {@link #id} to learn which. */
public final class OutcomeUnknownException extends HotrowException {
  private final String id;

  public OutcomeUnknownException(String message, String id, Throwable cause) {
    super("outcome_unknown", message, cause);
    this.id = id;
  }

  OutcomeUnknownException(Request request, HotrowException last) {
    this("The outcome of " + request.target() + (request.id() == null ? "" : " with the id " + request.id()) + " is unknown: "
        + last.getMessage(), request.id(), last);
  }

  /** The caller's id, or the one that the client made. It is null for a call that has none, such as a flush. */
  public String id() {
    return id;
  }
}
