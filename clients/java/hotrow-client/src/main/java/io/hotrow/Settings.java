package io.hotrow;

import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

/** What a builder has collected, less the API key. {@code transactions} and {@code observer} may be null. */
record Settings(List<String> urls, Duration deadline, Duration deadlineInTransaction, boolean batching, Duration batchHeadTimeout,
    Transactions transactions, CallObserver observer, Supplier<String> traceparent) {

  /** Returns the URL without trailing slashes. An error does not repeat the URL, which may have a secret in it. */
  static String checkUrl(String url) {
    URI uri;
    try {
      uri = new URI(url);
    } catch (URISyntaxException e) {
      throw new IllegalArgumentException("A hotrow URL is malformed: " + e.getReason() + " at index " + e.getIndex());
    }
    if (!"http".equals(uri.getScheme()) && !"https".equals(uri.getScheme()) || uri.getHost() == null) {
      throw new IllegalArgumentException(
          "A hotrow URL needs http:// or https:// and a host name without underscores, as in http://127.0.0.1:7411");
    }
    if (uri.getRawUserInfo() != null || uri.getRawQuery() != null || uri.getRawFragment() != null) {
      throw new IllegalArgumentException("A hotrow URL cannot have a user, a query or a fragment. Give the key to apiKey()");
    }
    return url.replaceAll("/+$", "");
  }

  /** Refuses here what the HTTP library would refuse later, in a message that repeats the key. */
  static String checkApiKey(String key) {
    if (key == null || key.isEmpty()) {
      return null;
    }
    if (!key.matches("[ -~]+")) {
      throw new IllegalArgumentException("The API key has a character that is not printable ASCII, such as a line break");
    }
    return key;
  }
}
