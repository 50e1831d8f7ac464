package io.hotrow;

/** The API key is missing or wrong. */
public final class UnauthorizedException extends RefusedException {
  public UnauthorizedException(String message) {
    super("unauthorized", message);
  }
}
