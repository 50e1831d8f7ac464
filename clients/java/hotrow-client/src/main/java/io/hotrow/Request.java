package io.hotrow;

import java.util.UUID;

/** What one attempt sends. {@code target} is the path with its query. {@code id} and {@code body} may be null. */
record Request(String method, String template, String target, String routingName, String id, byte[] body, Kind kind) {
  /** What a repeat of the request does, which decides how it is retried. */
  enum Kind {
    /** It changes nothing. */
    READ,
    /** It is idempotent. */
    WRITE,
    /** It is idempotent, but a repeat of a success is refused with {@code not_held}. */
    UNLOCK,
    /** It would take effect twice. */
    UNREPEATABLE
  }

  Request as(Kind otherKind) {
    return new Request(method, template, target, routingName, id, body, otherKind);
  }

  /** Whether the server may have to wait for a row lock, which could be the caller's own. */
  boolean mayWaitForRows() {
    return kind == Kind.WRITE && !(template.startsWith("/v1/locks") || template.startsWith("/v1/limits")
        || template.startsWith("/v1/rooms"));
  }

  /** At least the bytes that the request takes up in a batch. */
  int size() {
    return 256 + target.length() + (body == null ? 0 : body.length);
  }

  /** The id for a request whose caller gave none. */
  static String idOrRandom(String id) {
    return id == null ? UUID.randomUUID().toString() : id;
  }
}
