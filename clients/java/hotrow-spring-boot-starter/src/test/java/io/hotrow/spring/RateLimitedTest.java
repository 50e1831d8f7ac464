package io.hotrow.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.hotrow.Lease;
import io.hotrow.spring.limit.RateLimited;
import io.hotrow.spring.limit.RateLimitedException;
import io.hotrow.spring.lock.DistributedLock;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.transaction.annotation.Transactional;

class RateLimitedTest extends ShopTest {
  static class Limited {
    @Transactional
    @DistributedLock(key = "#user")
    @RateLimited(value = "checkout", key = "#user", cost = 2)
    void checkOut(String user, Runnable body) {
      body.run();
    }
  }

  @Test
  void eachKeyHasItsAllowanceWhichIsAskedBeforeTheLock(@Autowired Limited limited) {
    limited.checkOut("u5", () -> note("first"));
    try (Lease other = hotrow.lock("u5").acquire()) {
      assertThatThrownBy(() -> limited.checkOut(other.name(), () -> note("never"))).isInstanceOfSatisfying(RateLimitedException.class,
          refusal -> assertThat(refusal.retryAfter()).isGreaterThan(Duration.ofMinutes(10)));
    }
    limited.checkOut("u6", () -> note("other"));
    assertThat(notes()).containsExactly("first", "other");
  }
}
