package io.hotrow.spring.listener;

import io.hotrow.spring.support.HandlerMethod;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import javax.sql.DataSource;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** Finds the application's {@link HotrowListener} methods, and runs each on a thread of its own. */
public final class HotrowListeners implements SmartInitializingSingleton, SmartLifecycle {
  private record Running(ListenerLoop loop, CompletableFuture<Void> ended) {}

  private final ConfigurableApplicationContext context;
  private final boolean autoStartup;
  private final SimpleAsyncTaskExecutor threads = new SimpleAsyncTaskExecutor("hotrow-listener-");
  private final Map<String, ListenerMethod> listeners = new LinkedHashMap<>();
  private volatile List<Running> running = List.of();

  public HotrowListeners(ConfigurableApplicationContext context, boolean autoStartup) {
    this.context = context;
    this.autoStartup = autoStartup;
  }

  @Override
  public void afterSingletonsInstantiated() {
    for (ListenerMethod listener :
        HandlerMethod.parseAll(context, HotrowListener.class, (found, handler) -> ListenerMethod.parse(context, found, handler))) {
      if (listeners.putIfAbsent(listener.name(), listener) != null) {
        throw new IllegalStateException("Two listeners are " + listener.name() + ", so each would miss the events that the other"
            + " handled. Give " + listener.handler().method() + " its own consumer.");
      }
    }
  }

  @Override
  public boolean isAutoStartup() {
    return autoStartup;
  }

  @Override
  public synchronized void start() {
    if (isRunning() || listeners.isEmpty()) {
      return;
    }
    var jdbc = new JdbcTemplate(context.getBean(DataSource.class));
    var transaction = new TransactionTemplate(context.getBean(PlatformTransactionManager.class));
    var started = new ArrayList<Running>();
    for (ListenerMethod listener : listeners.values()) {
      var loop = new ListenerLoop(listener, jdbc, transaction);
      started.add(new Running(loop, CompletableFuture.runAsync(loop, threads)));
    }
    running = started;
  }

  /** Returns once the events that are being handled have committed or rolled back. */
  @Override
  public void stop() {
    stopLoops().join();
  }

  @Override
  public void stop(Runnable whenStopped) {
    stopLoops().thenRun(whenStopped);
  }

  @Override
  public boolean isRunning() {
    return !running.isEmpty();
  }

  /** How many listeners failed in their last attempt to read or handle an event. */
  public long failing() {
    return running.stream().map(Running::loop).filter(ListenerLoop::isFailing).count();
  }

  private synchronized CompletableFuture<Void> stopLoops() {
    List<Running> stopping = running;
    running = List.of();
    stopping.forEach(each -> each.loop().stop());
    return CompletableFuture.allOf(stopping.stream().map(Running::ended).toArray(CompletableFuture<?>[]::new));
  }
}
