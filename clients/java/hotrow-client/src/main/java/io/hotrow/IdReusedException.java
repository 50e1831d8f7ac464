package io.hotrow;

/** The id belongs to a different request. */
public final class IdReusedException extends RefusedException {
  public IdReusedException(String message) {
    super("id_reused", message);
  }
}
