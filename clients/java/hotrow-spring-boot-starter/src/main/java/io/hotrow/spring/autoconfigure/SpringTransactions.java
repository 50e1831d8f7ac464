package io.hotrow.spring.autoconfigure;

import io.hotrow.Transactions;
import java.sql.Connection;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.IllegalTransactionStateException;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The thread's Spring transaction. The JDBC and JPA transaction managers both bind its connection to the {@code DataSource}. */
record SpringTransactions(Supplier<DataSource> dataSource, TransactionPhases phases) implements Transactions {
  @Override
  public boolean isActive() {
    return TransactionSynchronizationManager.isActualTransactionActive();
  }

  @Override
  public Connection connection() {
    if (phases.hasEnded()) {
      throw new IllegalTransactionStateException("The current transaction has already ended, as it has in a"
          + " @TransactionalEventListener. Start another with Propagation.REQUIRES_NEW");
    }
    if (TransactionSynchronizationManager.getResource(dataSource.get()) instanceof ConnectionHolder holder) {
      return holder.getConnection();
    }
    throw new IllegalTransactionStateException(
        "The current transaction is not on the application's primary DataSource, so pass its Connection to hotrow");
  }
}
