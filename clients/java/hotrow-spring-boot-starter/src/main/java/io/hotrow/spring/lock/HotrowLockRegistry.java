package io.hotrow.spring.lock;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.concurrent.locks.Lock;
import org.springframework.integration.support.locks.LockRegistry;

/**
 * Spring Integration's {@link LockRegistry} on hotrow. Its locks are re-entrant, and are renewed until they are unlocked.
 * {@code unlock} throws {@link io.hotrow.LeaseLostException} if the lock was lost.
 */
public final class HotrowLockRegistry implements LockRegistry {
  private final ThreadLocks locks;
  private final String registryKey;
  private final LockOptions options;

  /** Each lock is named {@code registryKey:lockKey}, and outlives a process that dies by up to 30 s. */
  public HotrowLockRegistry(ThreadLocks locks, String registryKey) {
    this(locks, registryKey, Duration.ofSeconds(30));
  }

  /** {@code leaseTime} is how long a lock outlives a process that dies. */
  public HotrowLockRegistry(ThreadLocks locks, String registryKey, Duration leaseTime) {
    this.locks = requireNonNull(locks, "locks");
    this.registryKey = requireNonNull(registryKey, "registryKey");
    this.options = new LockOptions(Duration.ZERO, leaseTime, false, 1);
  }

  @Override
  public Lock obtain(Object lockKey) {
    return new NamedLock(locks, registryKey + ":" + requireNonNull(lockKey, "lockKey"), options);
  }
}
