package io.hotrow.spring.autoconfigure;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;

/**
 * Knows whether the thread's transaction has already committed or rolled back. While Spring runs the callbacks that follow, it
 * still reports that transaction as active, and a {@code @Transactional} method joins it, though nothing could roll back.
 */
final class TransactionPhases implements BeanPostProcessor {
  private record Phase(TransactionExecution transaction, boolean ended) {}

  /** The latest comes first. A callback may start a transaction of its own. */
  private final ThreadLocal<Deque<Phase>> phases = ThreadLocal.withInitial(ArrayDeque::new);

  boolean hasEnded() {
    Phase latest = phases.get().peek();
    return latest != null && latest.ended();
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String beanName) {
    if (bean instanceof AbstractPlatformTransactionManager manager) {
      var listeners = new ArrayList<>(manager.getTransactionExecutionListeners());
      listeners.add(new Listener());
      manager.setTransactionExecutionListeners(listeners);
    }
    return bean;
  }

  /** Spring calls {@code afterCommit} and {@code afterRollback} once the transaction's callbacks have run. */
  private final class Listener implements TransactionExecutionListener {
    @Override
    public void afterBegin(TransactionExecution transaction, Throwable failure) {
      if (failure == null) {
        enter(transaction, false);
      }
    }

    @Override
    public void beforeCommit(TransactionExecution transaction) {
      enter(transaction, true);
    }

    @Override
    public void beforeRollback(TransactionExecution transaction) {
      enter(transaction, true);
    }

    @Override
    public void afterCommit(TransactionExecution transaction, Throwable failure) {
      forget(transaction);
    }

    @Override
    public void afterRollback(TransactionExecution transaction, Throwable failure) {
      forget(transaction);
    }

    private void enter(TransactionExecution transaction, boolean ended) {
      if (transaction.isNewTransaction()) {
        phases.get().push(new Phase(transaction, ended));
      }
    }

    private void forget(TransactionExecution transaction) {
      phases.get().removeIf(phase -> phase.transaction() == transaction);
    }
  }
}
