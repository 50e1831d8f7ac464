package io.hotrow.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.hotrow.UnknownKeyException;
import io.micrometer.core.instrument.MeterRegistry;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.ApplicationContext;
import org.springframework.expression.spel.standard.SpelExpressionParser;

class ActuatorTest extends ShopTest {
  @Test
  void healthIsUpOnlyIfHotrowAcceptsTheClient(@Autowired ApplicationContext shop) {
    assertThat(health(shop)).isEqualTo("UP");
    anotherApplication().withPropertyValues("hotrow.api-key=wrong").run(other -> assertThat(health(other)).isEqualTo("DOWN"));
    anotherApplication().withPropertyValues("management.health.hotrow.enabled=false")
        .run(other -> assertThat(other).doesNotHaveBean("hotrowHealthIndicator"));
  }

  @Test
  void callsAreTimedByRouteAndOutcome(@Autowired MeterRegistry meters) {
    assertThatThrownBy(() -> hold("order-1", 404)).isInstanceOf(UnknownKeyException.class);
    await().ignoreExceptions().until(
        () -> meters.get("hotrow.client.calls").tags("route", "POST /v1/stock/reserve", "outcome", "unknown_key").timer().count() == 1);
  }

  /** The indicator's type differs between Boot 3 and Boot 4, and this test runs on both. */
  private static String health(ApplicationContext application) {
    return new SpelExpressionParser().parseRaw("health().status.code").getValue(application.getBean("hotrowHealthIndicator"), String.class);
  }
}
