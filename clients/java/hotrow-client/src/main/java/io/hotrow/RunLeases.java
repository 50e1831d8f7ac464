package io.hotrow;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Renews the leases of one worker's runs together, four times in a lease, for as long as there are any. */
final class RunLeases {
  private static final System.Logger LOG = System.getLogger(RunLeases.class.getName());
  private static final int MOST_HANDLES = 1000;
  private static final long PAUSE_AFTER_FAILURE_NANOS = Duration.ofMillis(100).toNanos();

  private final Transport transport;
  private final Route route;
  private final Map<String, LeaseClock> clocks = new ConcurrentHashMap<>();
  private volatile Duration lease;
  // Guarded by this.
  private boolean renewing;

  RunLeases(Transport transport, Route route) {
    this.transport = transport;
    this.route = route;
  }

  /** Starts the lease of a run that this claim has given, and renews it until it is lost or dropped. */
  synchronized LeaseClock keep(String handle, Call.Reply claim) {
    lease = claim.body().millis("lease_ms");
    long start = claim.sentAt() + claim.body().millis("waited_ms").toNanos();
    LeaseClock clock = LeaseClock.start(transport, lostAt(start));
    clocks.put(handle, clock);
    clock.lost().thenRun(() -> drop(handle));
    if (!renewing) {
      renewing = true;
      transport.threads().at(renewAt(start), this::renewAll);
    }
    return clock;
  }

  void drop(String handle) {
    clocks.remove(handle);
  }

  /** The length of a lease, as the server last gave it. */
  Duration lease() {
    return lease;
  }

  private void renewAll() {
    List<String> handles;
    synchronized (this) {
      handles = List.copyOf(clocks.keySet());
      renewing = !handles.isEmpty() && !transport.isClosed();
      if (!renewing) {
        return;
      }
    }
    long next = renewAt(System.nanoTime());
    try {
      for (int from = 0; from < handles.size(); from += MOST_HANDLES) {
        renew(handles.subList(from, Math.min(handles.size(), from + MOST_HANDLES)));
      }
    } catch (RuntimeException e) {
      LOG.log(System.Logger.Level.DEBUG, "Could not renew the runs of " + route.name(), e);
      next = System.nanoTime() + PAUSE_AFTER_FAILURE_NANOS;
    }
    transport.threads().at(next, this::renewAll);
  }

  private void renew(List<String> handles) {
    Request request = route.post("renew", null, new Body().with("handles", handles));
    Call.Reply reply = Call.await(transport.call(Operation.urgent(request, lease.dividedBy(2)), answer -> answer));
    lease = reply.body().millis("lease_ms");
    Set<String> lost = Set.copyOf(reply.body().list("lost", handle -> handle.as(String.class)));
    for (String handle : handles) {
      LeaseClock clock = clocks.get(handle);
      if (clock != null && lost.contains(handle)) {
        clock.lose();
      } else if (clock != null) {
        clock.renew(lostAt(reply.sentAt()));
      }
    }
  }

  private long renewAt(long start) {
    return start + lease.toNanos() / 4;
  }

  /** The last tenth allows for a clock that runs slow. */
  private long lostAt(long start) {
    return start + lease.toNanos() / 10 * 9;
  }
}
