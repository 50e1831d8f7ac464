package io.hotrow.spring.lock;

import io.hotrow.LeaseLostException;
import java.util.List;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.transaction.IllegalTransactionStateException;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** One call of a {@link DistributedLock} method, from acquiring the lock until the method returns. */
final class LockedCall implements AutoCloseable {
  private static final Log LOG = LogFactory.getLog(LockedCall.class);

  private final List<ThreadLocks.Grant> grants;
  private final boolean fenced;
  private boolean inTransaction;

  LockedCall(List<ThreadLocks.Grant> grants, boolean fenced) {
    this.grants = grants;
    this.fenced = fenced;
  }

  /** Keeps the lock until the thread's transaction has ended, if the thread has one. */
  void joinTransaction() {
    inTransaction = TransactionSynchronizationManager.isActualTransactionActive()
        && TransactionSynchronizationManager.isSynchronizationActive();
    if (inTransaction) {
      grants.forEach(ThreadLocks.Grant::enter);
      TransactionSynchronizationManager.registerSynchronization(new ReleaseAfterTransaction());
    }
    if (fenced) {
      fence();
    }
  }

  @Override
  public void close() {
    if (inTransaction) {
      exitQuietly();
    } else {
      exit();
    }
  }

  private void fence() {
    if (!inTransaction) {
      throw new IllegalTransactionStateException(
          "The lock " + grants.get(0).lease().name() + " is fenced, so its method needs a transaction. Add @Transactional.");
    }
    grants.forEach(ThreadLocks.Grant::fence);
  }

  /** Exits every grant, even if one was lost. */
  private void exit() {
    LeaseLostException lost = null;
    for (ThreadLocks.Grant grant : grants) {
      try {
        grant.exit();
      } catch (LeaseLostException e) {
        lost = e;
      }
    }
    if (lost != null) {
      throw lost;
    }
  }

  /** The check before the commit reports a loss. An exception after the commit would tell the caller that the work failed. */
  private void exitQuietly() {
    try {
      exit();
    } catch (LeaseLostException e) {
      LOG.warn(e.getMessage());
    }
  }

  private final class ReleaseAfterTransaction implements TransactionSynchronization {
    @Override
    public void beforeCommit(boolean readOnly) {
      grants.forEach(grant -> grant.lease().check());
    }

    @Override
    public void afterCompletion(int status) {
      exitQuietly();
    }
  }
}
