package io.hotrow;

/** The server does not allow this caller to make the call. */
public final class ForbiddenException extends RefusedException {
  public ForbiddenException(String message) {
    super("forbidden", message);
  }
}
