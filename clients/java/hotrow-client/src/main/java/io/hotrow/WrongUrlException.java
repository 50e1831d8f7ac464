package io.hotrow;

/** The URL does not lead to a hotrow server. */
public final class WrongUrlException extends HotrowException {
  public WrongUrlException(String message) {
    super("wrong_url", message, null);
  }
}
