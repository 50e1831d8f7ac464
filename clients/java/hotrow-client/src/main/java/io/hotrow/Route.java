package io.hotrow;

import static java.util.Objects.requireNonNull;

/**
 * The common start of some routes, such as those of one pool.
 *
 * @param template the path without the user's names, for metrics
 * @param name what the rendezvous hash takes to choose an instance
 */
record Route(String template, String path, String name) {
  /** The routes under {@code /v1/FEATURE}. */
  static Route fixed(String feature) {
    return new Route("/v1/" + feature, "/v1/" + feature, feature);
  }

  /** The routes under {@code /v1/FEATURE/NAME}. */
  static Route named(String feature, String placeholder, String name) {
    if (requireNonNull(name, "name").isEmpty() || name.equals(".") || name.equals("..")) {
      throw new IllegalArgumentException("\"" + name + "\" is not a name under /v1/" + feature);
    }
    String start = "/v1/" + feature + "/";
    return new Route(start + placeholder, start + Query.encode(name), feature + "/" + name);
  }

  Route routedBy(String otherName) {
    return new Route(template, path, otherName);
  }

  Request get(String action, Query query) {
    String end = action.isEmpty() ? "" : "/" + action;
    return new Request("GET", template + end, path + end + query, name, null, null, Request.Kind.READ);
  }

  /** A write, which {@code id} makes idempotent. */
  Request post(String action, String id, Body body) {
    String end = "/" + action;
    return new Request("POST", template + end, path + end, name, id, body.bytes(), Request.Kind.WRITE);
  }
}
