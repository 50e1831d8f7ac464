package io.hotrow;

import java.util.regex.Pattern;

/** Judges the answer to {@code GET /v1/info}, which is asked before the first call to an instance. */
final class Handshake {
  private static final int OLDEST_API = 2;
  /** The prefix goes into SQL text. */
  private static final Pattern TABLE_PREFIX = Pattern.compile("[a-z][a-z0-9_]*");

  private Handshake() {}

  /** Returns the outcome for the calls that were waiting, or null if they may be sent. */
  static Outcome failure(String url, Outcome probe) {
    if (probe instanceof Outcome.Lost lost) {
      return new Outcome.NotSent(lost.reason(), true);
    }
    if (!(probe instanceof Outcome.Answer answer)) {
      return probe;
    }
    if (answer.status() >= 500 || answer.status() == 408 || answer.status() == 429) {
      return new Outcome.NotSent("GET /v1/info gave the status " + answer.status(), answer.status() >= 500 && answer.code() == null);
    }
    if (answer.status() == 401) {
      return new Outcome.Misconfigured(() -> new UnauthorizedException("The API key for " + url + " is missing or wrong"));
    }
    if ("forbidden".equals(answer.code())) {
      return new Outcome.Misconfigured(() -> new ForbiddenException(url + " refuses this client: " + answer.body().text("detail")));
    }
    Json info = answer.body();
    boolean isHotrow = answer.isSuccess() && "hotrow".equals(info.text("name"));
    if ("not_found".equals(answer.code()) || isHotrow && info.integer("api") < OLDEST_API) {
      return new Outcome.Misconfigured(() -> new ServerTooOldException("The hotrow at " + url + " is too old for this client, which"
          + " needs API " + OLDEST_API + ". Upgrade the server, or remove the URL's path if it should have none"));
    }
    if (!isHotrow || info.text("table_prefix") == null || !TABLE_PREFIX.matcher(info.text("table_prefix")).matches()) {
      return new Outcome.Misconfigured(() -> new WrongUrlException(
          "The URL " + url + " is not hotrow's: GET /v1/info gave the status " + answer.status() + ", without hotrow's answer"));
    }
    return null;
  }
}
