package io.hotrow.spring.lock;

import static java.util.Objects.requireNonNull;

import io.hotrow.Hotrow;
import io.hotrow.HotrowException;
import io.hotrow.Lease;
import io.hotrow.LeaseLostException;
import java.time.Duration;
import java.util.Optional;
import net.javacrumbs.shedlock.core.AbstractSimpleLock;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

/** ShedLock's {@code LockProvider} on hotrow. A task's lock is named {@code shedlock:NAME}, and its lease is {@code lockAtMostFor}. */
public final class HotrowLockProvider implements ExtensibleLockProvider {
  private static final Log LOG = LogFactory.getLog(HotrowLockProvider.class);

  private final Hotrow hotrow;

  public HotrowLockProvider(Hotrow hotrow) {
    this.hotrow = requireNonNull(hotrow, "hotrow");
  }

  @Override
  public Optional<SimpleLock> lock(LockConfiguration task) {
    return hotrow.lock("shedlock:" + task.getName()).fixedLease(task.getLockAtMostFor()).tryAcquire()
        .map(lease -> new TaskLock(task, lease));
  }

  private static final class TaskLock extends AbstractSimpleLock {
    private final Lease lease;

    TaskLock(LockConfiguration task, Lease lease) {
      super(task);
      this.lease = lease;
    }

    /** The task has run and the lease will expire, so a failure here is logged, and does not fail the task. */
    @Override
    protected void doUnlock() {
      Duration keepFor = Duration.between(ClockProvider.now(), lockConfiguration.getLockAtLeastUntil());
      try {
        if (keepFor.compareTo(Duration.ZERO) > 0) {
          lease.renew(keepFor);
        } else {
          lease.release();
        }
      } catch (HotrowException e) {
        LOG.warn("Could not unlock " + lease.name() + ": " + e.getMessage());
      }
    }

    @Override
    protected Optional<SimpleLock> doExtend(LockConfiguration extended) {
      try {
        lease.renew(extended.getLockAtMostFor());
        return Optional.of(new TaskLock(extended, lease));
      } catch (LeaseLostException e) {
        return Optional.empty();
      }
    }
  }
}
