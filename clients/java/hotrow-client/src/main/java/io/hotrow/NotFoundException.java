package io.hotrow;

/** There is no such pool, counter, workflow, action, job or reservation. */
public final class NotFoundException extends RefusedException {
  public NotFoundException(String message) {
    super("not_found", message);
  }
}
