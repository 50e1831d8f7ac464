package io.hotrow;

/** The request is malformed. The message names the field. */
public final class InvalidRequestException extends RefusedException {
  public InvalidRequestException(String message) {
    super("invalid_request", message);
  }
}
