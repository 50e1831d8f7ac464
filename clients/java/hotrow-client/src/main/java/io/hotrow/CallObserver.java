package io.hotrow;

import java.time.Duration;

/** Learns of each call as it ends. The caller waits for it, so it must not block. */
@FunctionalInterface
public interface CallObserver {
  void onCall(Report report);

  /**
   * One call, with all its retries.
   *
   * @param route the method and the path without names, such as {@code POST /v1/stock/{pool}/reserve}
   * @param outcome {@code ok}, or the {@link HotrowException#code() code} of the failure
   */
  record Report(String route, String outcome, Duration time, int attempts) {}
}
