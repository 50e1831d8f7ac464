package io.hotrow.spring.job;

import io.hotrow.Hotrow;
import io.hotrow.Worker;
import io.hotrow.spring.support.HandlerMethod;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;

/** Finds the application's {@link HotrowJob} methods, and runs a worker for each. */
public final class HotrowJobs implements SmartInitializingSingleton, SmartLifecycle {
  private final ConfigurableApplicationContext context;
  private final boolean autoStartup;
  private List<JobMethod> methods = List.of();
  private volatile List<Worker> workers = List.of();

  public HotrowJobs(ConfigurableApplicationContext context, boolean autoStartup) {
    this.context = context;
    this.autoStartup = autoStartup;
  }

  @Override
  public synchronized void afterSingletonsInstantiated() {
    methods = HandlerMethod.parseAll(context, HotrowJob.class, (job, handler) -> JobMethod.parse(job, handler, context.getEnvironment()));
    var jobs = new HashSet<String>();
    for (JobMethod method : methods) {
      if (!jobs.add(method.job())) {
        throw new IllegalStateException("Two methods handle the job " + method.job() + ", so each would get only some of its runs."
            + " One is " + method.handler().method());
      }
    }
  }

  @Override
  public synchronized void start() {
    if (workers.isEmpty()) {
      workers = methods.stream().map(method -> method.start(context.getBean(Hotrow.class))).toList();
    }
  }

  /** Returns once the runs that are being handled have ended. */
  @Override
  public void stop() {
    stopWorkers().join();
  }

  @Override
  public void stop(Runnable whenStopped) {
    stopWorkers().thenRun(whenStopped);
  }

  @Override
  public boolean isAutoStartup() {
    return autoStartup;
  }

  @Override
  public boolean isRunning() {
    return !workers.isEmpty();
  }

  /** How many workers failed in their last claim. */
  public long failing() {
    return workers.stream().filter(Worker::isFailing).count();
  }

  private synchronized CompletableFuture<Void> stopWorkers() {
    List<Worker> stopping = workers;
    workers = List.of();
    return CompletableFuture.allOf(
        stopping.stream().map(worker -> worker.stop().toCompletableFuture()).toArray(CompletableFuture<?>[]::new));
  }
}
