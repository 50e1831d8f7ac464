package io.hotrow.spring;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.hotrow.Lease;
import io.hotrow.spring.lock.HotrowLockRegistry;
import io.hotrow.spring.lock.ThreadLocks;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.Lock;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;

class HotrowLockRegistryTest extends ShopTest {
  private HotrowLockRegistry registry;
  private Lock lock;

  @BeforeEach
  void obtain(@Autowired ThreadLocks locks) {
    registry = new HotrowLockRegistry(locks, "order");
    lock = registry.obtain(1);
  }

  @Test
  @SuppressWarnings("unchecked") // LockRegistry is generic from Spring Integration 7.
  void aLockIsReentrantAndBelongsToItsThread(@Autowired DistributedLockTest.Locked locked) throws Throwable {
    registry.executeLocked(1, () -> {
      assertThat(lock.tryLock()).isTrue();
      lock.unlock();
      locked.plain(1, () -> { });
      assertThat(onAnotherThread(lock::tryLock).join()).isFalse();
    });
    assertThat(isHeld("order:1")).isFalse();
    assertThatThrownBy(lock::unlock).isInstanceOf(IllegalMonitorStateException.class);
  }

  @Test
  void aTimeoutOrAnInterruptEndsAWait() throws Exception {
    try (Lease other = hotrow.lock("order:1").acquire()) {
      assertThat(lock.tryLock(20, MILLISECONDS)).isFalse();
      FutureTask<Boolean> waiter = interruptWhileWaiting(() -> {
        lock.lockInterruptibly();
        return true;
      });
      assertThatThrownBy(waiter::get).hasCauseInstanceOf(InterruptedException.class);
      await().until(() -> hotrow.lock(other.name()).status().waiters() == 0);
    }
  }

  @Test
  void lockOutlastsAnInterruptAndKeepsIt() throws Exception {
    Lease other = hotrow.lock("order:1").acquire();
    FutureTask<Boolean> waiter = interruptWhileWaiting(() -> {
      lock.lock();
      lock.unlock();
      return Thread.interrupted();
    });
    other.release();
    assertThat(waiter.get()).isTrue();
    await().until(() -> !isHeld("order:1"));
  }

  private FutureTask<Boolean> interruptWhileWaiting(Callable<Boolean> waiter) {
    var task = new FutureTask<>(waiter);
    var thread = new Thread(task);
    thread.start();
    await().until(() -> hotrow.lock("order:1").status().waiters() == 1);
    thread.interrupt();
    return task;
  }
}
