package io.hotrow.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.hotrow.BusyException;
import io.hotrow.FencedException;
import io.hotrow.Lease;
import io.hotrow.LeaseLostException;
import io.hotrow.spring.lock.DistributedLock;
import io.hotrow.spring.lock.ThreadLocks;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.core.Ordered;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.transaction.IllegalTransactionStateException;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

class DistributedLockTest extends ShopTest {
  private static final Runnable NOTHING = () -> { };

  static class Locked {
    @DistributedLock(key = "'order:' + #id")
    void plain(long id, Runnable body) {
      body.run();
    }

    @DistributedLock(key = "#name", shared = true)
    void shared(String name, Runnable body) {
      body.run();
    }

    @Transactional
    @DistributedLock(key = "'order:' + #id", waitTime = "${lock.wait:forever}")
    void transactional(long id, Runnable body) {
      body.run();
    }

    @DistributedLock(key = "'order:' + #p0")
    @Transactional(propagation = Propagation.REQUIRES_NEW)
    void ownTransaction(long id) {}

    @DistributedLock(key = "'order:' + #id", waitTime = "1s", fenced = true)
    @Transactional
    void fenced(long id, Runnable body) {
      body.run();
    }

    @DistributedLock(key = "'order:1'", fenced = true)
    void fencedWithoutTransaction() {}

    @DistributedLock(key = "'order:1'", leaseTime = "1s")
    void shortLease(Runnable body) {
      body.run();
    }

    @DistributedLock(key = "'order:1'", permits = 2)
    void twoAtOnce(Runnable body) {
      body.run();
    }

    @DistributedLock(key = {"'order:' + #id", "#others.!['order:' + #this]"}, fenced = true)
    @Transactional
    void several(long id, List<Long> others, Runnable body) {
      body.run();
    }

    @Async
    @DistributedLock(key = "'order:1'")
    CompletableFuture<Void> async(Runnable body) {
      body.run();
      return CompletableFuture.completedFuture(null);
    }
  }

  @EnableTransactionManagement(order = Ordered.HIGHEST_PRECEDENCE, proxyTargetClass = true)
  static class TransactionsFirst {}

  @EnableTransactionManagement(order = Ordered.LOWEST_PRECEDENCE, proxyTargetClass = true)
  static class TransactionsLast {}

  @EnableAsync
  static class AsyncMethods {}

  @Autowired Locked locked;
  @Autowired ThreadLocks locks;

  @Test
  void readModifyWriteLosesNoUpdate() {
    Runnable takeOne = () -> {
      int stock = jdbc.queryForObject("SELECT stock FROM product WHERE id = 7", Integer.class);
      jdbc.update("UPDATE product SET stock = ? WHERE id = 7", stock - 1);
    };
    Stream.generate(() -> onAnotherThread(() -> {
      locked.transactional(1, takeOne);
      return null;
    })).limit(40).toList().forEach(CompletableFuture::join);
    assertThat(jdbc.queryForObject("SELECT stock FROM product WHERE id = 7", Integer.class)).isEqualTo(60);
  }

  @Test
  void theKeyNamesTheLockAndAThreadMayEnterAgain() {
    locked.plain(1, () -> {
      long token = locks.lease("order:1").token();
      locked.plain(1, () -> assertThat(locks.lease("order:1").token()).isEqualTo(token));
      assertThat(isHeld("order:1")).isTrue();
      assertThat(tryOnAnotherThread(() -> locked.plain(1, NOTHING))).isFalse();
      assertThat(tryOnAnotherThread(() -> locked.plain(2, NOTHING))).isTrue();
    });
    assertThat(isHeld("order:1")).isFalse();
    assertThatThrownBy(() -> locks.lease("order:1")).isInstanceOf(IllegalMonitorStateException.class);
    assertThatThrownBy(() -> locked.shared(null, NOTHING)).hasMessageContaining("#name").hasMessageContaining("null or empty");
  }

  @Test
  void sharedHoldersRunTogetherAndCannotUpgrade() {
    locked.shared("order:1", () -> {
      assertThat(tryOnAnotherThread(() -> locked.shared("order:1", NOTHING))).isTrue();
      assertThat(tryOnAnotherThread(() -> locked.plain(1, NOTHING))).isFalse();
      assertThatThrownBy(() -> locked.plain(1, NOTHING)).hasMessageContaining("would wait for itself");
    });
    locked.plain(1, () -> locked.shared("order:1", NOTHING));
    assertThat(isHeld("order:1")).isFalse();
  }

  @Test
  void aSemaphoreAdmitsAsManyThreadsAsItHasPermits() {
    Runnable third = () -> assertThat(tryOnAnotherThread(() -> locked.twoAtOnce(NOTHING))).isFalse();
    locked.twoAtOnce(() -> locked.twoAtOnce(() -> {
      assertThat(tryOnAnotherThread(() -> locked.twoAtOnce(third))).isTrue();
      assertThatThrownBy(() -> locked.plain(1, NOTHING)).hasMessageContaining("with 2 permits");
    }));
    assertThat(isHeld("order:1")).isFalse();
  }

  @Test
  void severalKeysAreLockedAndFencedTogetherAndMayBeEnteredAgain() {
    locked.plain(2, () -> {
      assertThat(tryOnAnotherThread(() -> locked.several(1, List.of(2L), NOTHING))).isFalse();
      locked.several(3, List.of(1L, 2L, 3L), () -> {
        assertThat(Stream.of("order:1", "order:2", "order:3")).allMatch(this::isHeld);
        locked.plain(3, NOTHING);
      });
      assertThat(Stream.of("order:1", "order:2", "order:3").map(this::isHeld)).containsExactly(false, true, false);
    });
    assertThat(jdbc.queryForList("SELECT token FROM hotrow_fence")).hasSize(3);
    assertThatThrownBy(() -> locked.several(1, List.of(), NOTHING)).hasMessageContaining("null or empty");
  }

  @ParameterizedTest
  @ValueSource(classes = {TransactionsFirst.class, TransactionsLast.class})
  void theLockSurroundsTheTransactionWhateverItsOrder(Class<?> transactions) {
    anotherApplication().withUserConfiguration(transactions, Locked.class).run(application -> {
      List<Boolean> held = new ArrayList<>();
      application.getBean(JdbcTransactionManager.class).addListener(new TransactionExecutionListener() {
        @Override
        public void beforeBegin(TransactionExecution execution) {
          held.add(isHeld("order:1"));
        }

        @Override
        public void afterCommit(TransactionExecution execution, Throwable failure) {
          held.add(isHeld("order:1"));
        }
      });
      application.getBean(Locked.class).fenced(1, NOTHING);
      assertThat(held).containsExactly(true, true);
      assertThat(isHeld("order:1")).isFalse();
    });
  }

  @Test
  void theLockLastsAsLongAsTheTransactionThatTheMethodRanIn() {
    transaction.executeWithoutResult(status -> {
      locked.plain(1, NOTHING);
      locked.transactional(2, NOTHING);
      locked.plain(1, NOTHING);
      locked.ownTransaction(3);
      assertThat(Stream.of("order:1", "order:2", "order:3").map(this::isHeld)).containsExactly(true, true, false);
    });
    assertThat(Stream.of("order:1", "order:2").map(this::isHeld)).containsExactly(false, false);
  }

  @Test
  void aMethodThatThrowsRollsBackAndReleases() {
    assertThatThrownBy(() -> locked.transactional(1, () -> {
      note("undone");
      throw new ArithmeticException();
    })).isInstanceOf(ArithmeticException.class);
    assertThat(notes()).isEmpty();
    assertThat(isHeld("order:1")).isFalse();
  }

  @Test
  void aLostLockFailsTheMethodAndRollsItsTransactionBack() {
    assertThatThrownBy(() -> locked.shortLease(this::loseTheLock)).isInstanceOf(LeaseLostException.class);
    assertThatThrownBy(() -> transaction.executeWithoutResult(status -> locked.shortLease(() -> {
      note("undone");
      loseTheLock();
    }))).isInstanceOf(LeaseLostException.class);
    assertThat(notes()).isEmpty();
    locked.plain(1, () -> assertThat(isHeld("order:1")).isTrue());
  }

  @Test
  void aFenceRefusesAHolderOnceALaterOneHasCommitted() {
    locked.fenced(1, () -> assertThat(jdbc.queryForObject("SELECT token FROM hotrow_fence", Long.class))
        .isEqualTo(locks.lease("order:1").token()));
    jdbc.update("UPDATE hotrow_fence SET token = ?", Long.MAX_VALUE);
    assertThatThrownBy(() -> locked.fenced(1, () -> note("never"))).isInstanceOf(FencedException.class);
    assertThatThrownBy(locked::fencedWithoutTransaction).isInstanceOf(IllegalTransactionStateException.class);
    assertThat(notes()).isEmpty();
    assertThat(isHeld("order:1")).isFalse();
  }

  @Test
  void anAsyncMethodHoldsTheLockOnItsOwnThread() {
    anotherApplication().withUserConfiguration(AsyncMethods.class, Locked.class).run(application -> {
      ThreadLocks itsLocks = application.getBean(ThreadLocks.class);
      application.getBean(Locked.class).async(() -> assertThat(itsLocks.lease("order:1").isHeld()).isTrue()).join();
    });
  }

  /** The server forgets the grant, and the holder learns that at its next renewal. */
  private void loseTheLock() {
    Lease lease = locks.lease("order:1");
    onAnotherThread(() -> {
      hotrow.testing().reset();
      return null;
    }).join();
    await().until(() -> !lease.isHeld());
  }

  private static boolean tryOnAnotherThread(Runnable lockedCall) {
    return onAnotherThread(() -> {
      try {
        lockedCall.run();
        return true;
      } catch (BusyException e) {
        return false;
      }
    }).join();
  }
}
