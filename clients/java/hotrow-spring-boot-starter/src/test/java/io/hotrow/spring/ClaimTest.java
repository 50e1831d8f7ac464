package io.hotrow.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.hotrow.NotClaimedException;
import io.hotrow.NotFoundException;
import io.hotrow.Reservation;
import io.hotrow.UnavailableException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

class ClaimTest extends ShopTest {
  @Test
  void aClaimCommitsAndRollsBackWithTheTransaction() {
    Reservation hold = hold("order-1", 7);
    transaction.executeWithoutResult(status -> {
      hotrow.claim(hold);
      status.setRollbackOnly();
    });
    assertThat(hotrow.stock().reservation("order-1").state()).isEqualTo(Reservation.State.HELD);
    assertThatThrownBy(() -> hotrow.claim(hold)).hasMessageContaining("inside a transaction");
    transaction.executeWithoutResult(status -> hotrow.claim(hold));
    assertThat(hotrow.stock().reservation("order-1").state()).isEqualTo(Reservation.State.CONFIRMED);
  }

  @Test
  void aClaimAfterTheCommitNeedsATransactionOfItsOwn() {
    Reservation hold = hold("order-1", 7);
    var failure = new AtomicReference<Throwable>();
    var ownTransaction = new TransactionTemplate(transaction.getTransactionManager());
    ownTransaction.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
    transaction.executeWithoutResult(status -> TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
      @Override
      public void afterCompletion(int outcome) {
        ownTransaction.executeWithoutResult(own -> hotrow.claim(hold));
        failure.set(catchThrowable(() -> transaction.executeWithoutResult(joined -> hotrow.claim(hold))));
      }
    }));
    assertThat(failure.get()).hasMessageContaining("has already ended");
    assertThat(hotrow.stock().reservation("order-1").state()).isEqualTo(Reservation.State.CONFIRMED);
  }

  @Test
  void anExpiredHoldRollsTheOrderBack() {
    Reservation hold = hold("order-1", 7);
    hotrow.testing().advance(Duration.ofMinutes(11));
    assertThatThrownBy(() -> transaction.executeWithoutResult(status -> {
      insertOrder("order-1", 7);
      hotrow.claim(hold);
    })).isInstanceOf(NotClaimedException.class);
    assertThat(jdbc.queryForList("SELECT id FROM orders")).isEmpty();
  }

  /** The server's own deadline is longer than this test's timeout, so only the bound for transactions can end the wait. */
  @Test
  void aReserveBehindItsOwnForeignKeyFailsEarlyAndSaysWhy() {
    assertThatThrownBy(() -> transaction.executeWithoutResult(status -> {
      insertOrder("order-1", 7);
      assertThat(hold("order-2", 8).state()).isEqualTo(Reservation.State.HELD);
      hold("order-1", 7);
    })).isInstanceOfSatisfying(UnavailableException.class, failure -> assertThat(failure.rowLocked()).isTrue())
        .hasMessageContainingAll("own transaction", "foreign key");
    // The row is free again. A reserve that was still waiting would commit before this one.
    hold("order-3", 7);
    assertThatThrownBy(() -> hotrow.stock().reservation("order-1")).isInstanceOf(NotFoundException.class);
  }

  private void insertOrder(String id, long product) {
    jdbc.update("INSERT INTO orders VALUES (?, ?, 'unpaid')", id, product);
  }
}
