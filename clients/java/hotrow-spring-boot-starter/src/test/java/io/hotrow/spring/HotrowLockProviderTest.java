package io.hotrow.spring;

import static java.time.Duration.ZERO;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.hotrow.spring.lock.HotrowLockProvider;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;
import org.junit.jupiter.api.Test;

class HotrowLockProviderTest extends ShopTest {
  @Test
  void aTaskExcludesOthersUntilItUnlocks() {
    SimpleLock first = lock(ofMinutes(10), ZERO).orElseThrow();
    assertThat(lock(ofMinutes(10), ZERO)).isEmpty();
    SimpleLock extended = first.extend(ofHours(1), ZERO).orElseThrow();
    assertThat(timeLeft()).isBetween(ofMinutes(55), ofHours(1));
    extended.unlock();
    assertThat(isHeld("shedlock:report")).isFalse();
  }

  @Test
  void lockAtLeastForOutlastsTheTask() {
    lock(ofHours(1), ofMinutes(10)).orElseThrow().unlock();
    assertThat(timeLeft()).isBetween(ofMinutes(5), ofMinutes(10).plusSeconds(1));
  }

  @Test
  void lockAtMostForEndsTheLockAndALateTaskLeavesTheNextAlone() {
    SimpleLock late = lock(ofMillis(500), ZERO).orElseThrow();
    await().until(() -> lock(ofMinutes(10), ZERO).isPresent());
    late.unlock();
    assertThat(isHeld("shedlock:report")).isTrue();
  }

  private Optional<SimpleLock> lock(Duration atMost, Duration atLeast) {
    return new HotrowLockProvider(hotrow).lock(new LockConfiguration(Instant.now(), "report", atMost, atLeast));
  }

  private Duration timeLeft() {
    return hotrow.lock("shedlock:report").status().expiresIn();
  }
}
