package io.hotrow.spring.autoconfigure;

import io.hotrow.Hotrow;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** The health indicator, which is up if any instance is ready. Boot 4 has moved its classes, so each version has its own. */
final class HealthConfiguration {
  private static final String BEAN = "hotrowHealthIndicator";

  private HealthConfiguration() {}

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.springframework.boot.actuate.health.HealthIndicator")
  @org.springframework.boot.actuate.autoconfigure.health.ConditionalOnEnabledHealthIndicator("hotrow")
  static class Boot3 {
    @Bean(BEAN)
    @ConditionalOnMissingBean(name = BEAN)
    org.springframework.boot.actuate.health.HealthIndicator indicator(Hotrow hotrow) {
      return () -> org.springframework.boot.actuate.health.Health.status(status(hotrow)).build();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(name = "org.springframework.boot.health.contributor.HealthIndicator")
  @ConditionalOnEnabledHealthIndicator("hotrow")
  static class Boot4 {
    @Bean(BEAN)
    @ConditionalOnMissingBean(name = BEAN)
    HealthIndicator indicator(Hotrow hotrow) {
      return () -> Health.status(status(hotrow)).build();
    }
  }

  private static String status(Hotrow hotrow) {
    return hotrow.ready() ? "UP" : "DOWN";
  }
}
