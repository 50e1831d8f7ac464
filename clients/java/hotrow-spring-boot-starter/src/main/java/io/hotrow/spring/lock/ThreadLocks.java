package io.hotrow.spring.lock;

import io.hotrow.Hotrow;
import io.hotrow.Lease;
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

  /** Acquires the lock, or enters it again. The caller must {@link Grant#exit} once. */
  Grant enter(String name, LockOptions options) {
    var holder = new Holder(Thread.currentThread(), name);
    Grant grant = grants.get(holder);
    if (grant == null) {
      grant = new Grant(holder, options.acquire(hotrow.lock(name)));
      grants.put(holder, grant);
    } else if (grant.lease().isShared() && !options.shared()) {
      throw new IllegalStateException("This thread shares the lock " + name + ", so it would wait for itself to take it exclusively");
    } else {
      grant.lease().check();
    }
    grant.enter();
    return grant;
  }

  /** A thread's lease, which is released when every entry has exited. */
  final class Grant {
    private final Holder holder;
    private final Lease lease;
    // A JTA transaction may complete, and so exit, on another thread.
    private final AtomicInteger entries = new AtomicInteger();

    private Grant(Holder holder, Lease lease) {
      this.holder = holder;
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
        grants.remove(holder);
        lease.release();
      }
    }
  }
}
