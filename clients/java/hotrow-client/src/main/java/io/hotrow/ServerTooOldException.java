package io.hotrow;

/** The server lacks routes that this client needs. */
public final class ServerTooOldException extends HotrowException {
  public ServerTooOldException(String message) {
    super("server_too_old", message, null);
  }
}
