package io.hotrow;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** A client's timer and workers. They are daemons that end when idle, so nothing has to shut them down. */
final class Threads implements Executor {
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean workerIsComing = new AtomicBoolean();
  private final ExecutorService workers = Executors.newCachedThreadPool(daemons("hotrow-worker"));
  private final ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, daemons("hotrow-timer"));

  Threads() {
    timer.setRemoveOnCancelPolicy(true);
    timer.setKeepAliveTime(1, TimeUnit.MINUTES);
    timer.allowCoreThreadTimeOut(true);
  }

  /** A task may block, and delays no other. Workers are called one at a time, so a burst of short tasks needs only a few. */
  @Override
  public void execute(Runnable task) {
    tasks.add(task);
    callWorker();
  }

  /** Runs the task on a worker when {@link System#nanoTime} reaches {@code time}. */
  Future<?> at(long time, Runnable task) {
    return timer.schedule(() -> execute(task), time - System.nanoTime(), TimeUnit.NANOSECONDS);
  }

  private void callWorker() {
    if (!tasks.isEmpty() && workerIsComing.compareAndSet(false, true)) {
      try {
        workers.execute(this::work);
      } catch (OutOfMemoryError noThread) {
        workerIsComing.set(false);
        throw noThread;
      }
    }
  }

  private void work() {
    workerIsComing.set(false);
    for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
      callWorker();
      task.run();
      // An interrupt that cancelled this task must not reach the next.
      Thread.interrupted();
    }
  }

  private static ThreadFactory daemons(String name) {
    return task -> {
      Thread thread = new Thread(task, name);
      thread.setDaemon(true);
      return thread;
    };
  }
}
