package io.hotrow.spring.autoconfigure;

import io.micrometer.tracing.Span;
import io.micrometer.tracing.TraceContext;
import io.micrometer.tracing.Tracer;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Sends the current span of Micrometer Tracing with each call, as a W3C {@code traceparent}. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(name = "io.micrometer.tracing.Tracer")
class TracingConfiguration {
  private static final int TRACE_ID_DIGITS = 32;

  @Bean
  HotrowBuilderCustomizer hotrowTracing(ObjectProvider<Tracer> tracers) {
    return builder -> tracers.ifUnique(tracer -> builder.traceparent(() -> traceparent(tracer.currentSpan())));
  }

  private static String traceparent(Span span) {
    if (span == null || span.context().traceId().isEmpty()) {
      return null;
    }
    TraceContext context = span.context();
    // Brave may use 64-bit trace ids, which W3C pads on the left.
    String traceId = "0".repeat(TRACE_ID_DIGITS - context.traceId().length()) + context.traceId();
    return "00-" + traceId + "-" + context.spanId() + (Boolean.TRUE.equals(context.sampled()) ? "-01" : "-00");
  }
}
