package io.hotrow;

/** hotrow has said no, and has changed nothing. Each code has a subclass, and a code that is newer than this client has none. */
public class RefusedException extends HotrowException {
  public RefusedException(String code, String message) {
    super(code, message, null);
  }
}
