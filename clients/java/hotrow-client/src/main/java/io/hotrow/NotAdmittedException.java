package io.hotrow;

/** The pool has a waiting room, and the order has no valid ticket of its user. The order's id has not been used up. */
public final class NotAdmittedException extends RefusedException {
  public NotAdmittedException(String message) {
    super("not_admitted", message);
  }
}
