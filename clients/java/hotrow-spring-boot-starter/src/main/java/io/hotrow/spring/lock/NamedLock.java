package io.hotrow.spring.lock;

import io.hotrow.BusyException;
import io.hotrow.CancelledException;
import io.hotrow.OutcomeUnknownException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;

/** A hotrow lock with the contract of {@link Lock}. Its state is in {@link ThreadLocks}, so two with one name are the same lock. */
record NamedLock(ThreadLocks locks, String name, LockOptions options) implements Lock {
  @Override
  public void lock() {
    enterUninterruptibly(LockOptions.FOREVER);
  }

  @Override
  public void lockInterruptibly() throws InterruptedException {
    enter(LockOptions.FOREVER);
  }

  @Override
  public boolean tryLock() {
    return enterUninterruptibly(Duration.ZERO);
  }

  @Override
  public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
    return enter(Duration.ofNanos(unit.toNanos(Math.max(0, time))));
  }

  @Override
  public void unlock() {
    locks.grant(name).exit();
  }

  @Override
  public Condition newCondition() {
    throw new UnsupportedOperationException("A hotrow lock has no conditions");
  }

  private boolean enter(Duration wait) throws InterruptedException {
    while (!Thread.interrupted()) {
      try {
        locks.enter(List.of(name), options.waitingUpTo(wait));
        return true;
      } catch (BusyException e) {
        return false;
      } catch (CancelledException | OutcomeUnknownException e) {
        // An interrupt ends the call with either of these. hotrow releases a grant that it cannot deliver.
        if (!Thread.currentThread().isInterrupted()) {
          throw e;
        }
      }
    }
    throw new InterruptedException("Interrupted while waiting for the lock " + name);
  }

  private boolean enterUninterruptibly(Duration wait) {
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return enter(wait);
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
