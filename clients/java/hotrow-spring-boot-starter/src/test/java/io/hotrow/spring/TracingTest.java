package io.hotrow.spring;

import static org.assertj.core.api.Assertions.assertThat;

import io.hotrow.Hotrow;
import io.micrometer.tracing.Span;
import io.micrometer.tracing.Tracer;
import io.micrometer.tracing.test.simple.SimpleTracer;
import java.util.List;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

class TracingTest extends ShopTest {
  @Test
  void aCallCarriesTheCurrentSpan() {
    anotherApplication().withBean(SimpleTracer.class).run(application -> {
      Hotrow traced = application.getBean(Hotrow.class);
      traced.order("outside").take("products", 7).reserve();
      Tracer tracer = application.getBean(Tracer.class);
      Span span = tracer.nextSpan().start();
      Tracer.SpanInScope scope = tracer.withSpan(span);
      traced.order("inside").take("products", 7).reserve();
      scope.close();
      List<String> sent = hotrow.pool("products").events().stream(OptionalLong.empty())
          .map(event -> event.json().get("traceparent").as(String.class)).toList();
      assertThat(sent.get(0)).isNull();
      assertThat(sent.get(1)).contains(span.context().traceId());
    });
  }
}
