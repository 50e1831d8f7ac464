package io.hotrow.spring.autoconfigure;

import io.hotrow.CallObserver;
import io.hotrow.spring.job.HotrowJobs;
import io.hotrow.spring.listener.HotrowListeners;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Reports calls, listeners and workers to Micrometer. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "io.micrometer.core.instrument.MeterRegistry")
class MetricsConfiguration {
  private record Tags(String route, String outcome) {}

  // The client does not depend on the application's registry, so that the application's own gauges may use the client.
  private final CompositeMeterRegistry meters = new CompositeMeterRegistry();
  private final Map<Tags, Timer> timers = new ConcurrentHashMap<>();

  @Bean
  HotrowBuilderCustomizer hotrowCallMetrics() {
    return builder -> builder.observer(this::record);
  }

  @Bean
  MeterBinder hotrowMeterBinder(HotrowListeners listeners, HotrowJobs jobs) {
    return registry -> {
      meters.add(registry);
      Gauge.builder("hotrow.listeners.failing", listeners, HotrowListeners::failing)
          .description("Listeners whose last attempt failed")
          .register(registry);
      Gauge.builder("hotrow.jobs.failing", jobs, HotrowJobs::failing).description("Workers whose last claim failed").register(registry);
    };
  }

  private Timer register(Tags tags) {
    return Timer.builder("hotrow.client.calls")
        .description("Calls to hotrow, each with all its retries")
        .tags("route", tags.route(), "outcome", tags.outcome())
        .register(meters);
  }

  private void record(CallObserver.Report call) {
    timers.computeIfAbsent(new Tags(call.route(), call.outcome()), this::register).record(call.time());
    if (call.attempts() > 1) {
      Counter.builder("hotrow.client.retries")
          .description("Attempts after the first of a call")
          .tag("route", call.route())
          .register(meters)
          .increment(call.attempts() - 1);
    }
  }
}
