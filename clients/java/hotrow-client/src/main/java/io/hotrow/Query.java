package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.util.List;

/** The query string of a request. */
final class Query {
  private final StringBuilder text = new StringBuilder();

  /** Adds the parameter, unless the value is null. */
  Query with(String name, Object value) {
    if (value != null) {
      text.append(text.isEmpty() ? '?' : '&').append(name).append('=').append(encode(value.toString()));
    }
    return this;
  }

  Query withKeys(List<?> keys) {
    keys.forEach(key -> with("key", Key.of(key)));
    return this;
  }

  /** Percent-encodes a path segment or a parameter. */
  static String encode(String value) {
    return URLEncoder.encode(value, UTF_8).replace("+", "%20");
  }

  @Override
  public String toString() {
    return text.toString();
  }
}
