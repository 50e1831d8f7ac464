package io.hotrow;

import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;

/** A client's timer and workers. They are daemons that end when idle, so nothing has to shut them down. */
final class Threads implements Executor {
  private final ExecutorService workers = Executors.newCachedThreadPool(daemons("hotrow-worker"));
  private final ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, daemons("hotrow-timer"));

  Threads() {
    timer.setRemoveOnCancelPolicy(true);
    timer.setKeepAliveTime(1, TimeUnit.MINUTES);
    timer.allowCoreThreadTimeOut(true);
  }

  @Override
  public void execute(Runnable task) {
    workers.execute(task);
  }

  /** Runs the task on a worker when {@link System#nanoTime} reaches {@code time}. */
  Future<?> at(long time, Runnable task) {
    return timer.schedule(() -> execute(task), time - System.nanoTime(), TimeUnit.NANOSECONDS);
  }

  private static ThreadFactory daemons(String name) {
    return task -> {
      Thread thread = new Thread(task, name);
      thread.setDaemon(true);
      return thread;
    };
  }
}
