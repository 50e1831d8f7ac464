package io.hotrow.spring.lock;

import io.hotrow.Hotrow;
import io.hotrow.Lease;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** The locks that each thread holds. {@link DistributedLock} and {@link HotrowLockRegistry} are re-entrant through it. */
public final class ThreadLocks {
  private record Holder(Thread thread, String name) {}

  private final Hotrow hotrow;
  private final Map<Holder, Grant> grants = new ConcurrentHashMap<>();

  public ThreadLocks(Hotrow hotrow) {
    this.hotrow = hotrow;
  }

  /**
   * The calling thread's lease on a lock, for its token and its loss signal. Do not release it.
   *
   * @throws IllegalMonitorStateException if the thread does not hold the lock
   */
  public Lease lease(String name) {
    return grant(name).lease();
  }

  Grant grant(String name) {
    Grant grant = grants.get(new Holder(Thread.currentThread(), name));
    if (grant == null) {
      throw new IllegalMonitorStateException("This thread does not hold the lock " + name);
    }
    return grant;
  }

  /** Acquires the names that the thread does not hold yet, and enters the others again. The caller must exit each grant once. */
  List<Grant> enter(List<String> names, LockOptions options) {
    Thread thread = Thread.currentThread();
    var entered = new ArrayList<Grant>();
    var missing = new ArrayList<String>();
    for (String name : names) {
      Grant grant = grants.get(new Holder(thread, name));
      if (grant == null) {
        missing.add(name);
      } else if (!entered.contains(grant)) {
        checkReentry(grant.lease(), options);
        entered.add(grant);
      }
    }
    if (!missing.isEmpty()) {
      var grant = new Grant(thread, options.acquire(hotrow.locks(missing)));
      missing.forEach(name -> grants.put(new Holder(thread, name), grant));
      entered.add(grant);
    }
    entered.forEach(Grant::enter);
    return entered;
  }

  private static void checkReentry(Lease held, LockOptions wanted) {
    if (held.permits() != wanted.permits()) {
      throw new IllegalStateException(
          "This thread holds the lock " + held.name() + " with " + held.permits() + " permits, and asks for it with " + wanted.permits());
    }
    if (held.isShared() && !wanted.shared()) {
      throw new IllegalStateException("This thread shares the lock " + held.name() + ", so it would wait for itself to have it alone");
    }
    held.check();
  }

  /** A thread's lease, which is released when every entry has exited. */
  final class Grant {
    private final Thread thread;
    private final Lease lease;
    // A JTA transaction may complete, and so exit, on another thread.
    private final AtomicInteger entries = new AtomicInteger();

    private Grant(Thread thread, Lease lease) {
      this.thread = thread;
      this.lease = lease;
    }

    Lease lease() {
      return lease;
    }

    /** Fences the thread's transaction. */
    void fence() {
      hotrow.fence(lease);
    }

    void enter() {
      entries.incrementAndGet();
    }

    /** Throws {@link io.hotrow.LeaseLostException} if the lease was lost. The entry has ended even then. */
    void exit() {
      if (entries.decrementAndGet() > 0) {
        lease.check();
      } else {
        lease.tokens().keySet().forEach(name -> grants.remove(new Holder(thread, name)));
        lease.release();
      }
    }
  }
}
