package io.hotrow;

import java.util.concurrent.Future;

/** One HTTP request in flight. Its connection is closed once no attempt waits for it and one of them has given up. */
final class Exchange {
  private int waiters;
  private boolean abandoned;
  private Future<?> response;

  synchronized void addWaiter() {
    waiters++;
  }

  void removeWaiter(boolean gaveUp) {
    synchronized (this) {
      assert waiters > 0;
      waiters--;
      abandoned |= gaveUp;
    }
    cancelIfUnwanted();
  }

  void started(Future<?> pending) {
    synchronized (this) {
      response = pending;
    }
    cancelIfUnwanted();
  }

  private void cancelIfUnwanted() {
    Future<?> unwanted;
    synchronized (this) {
      unwanted = waiters == 0 && abandoned ? response : null;
    }
    if (unwanted != null) {
      unwanted.cancel(true);
    }
  }
}
