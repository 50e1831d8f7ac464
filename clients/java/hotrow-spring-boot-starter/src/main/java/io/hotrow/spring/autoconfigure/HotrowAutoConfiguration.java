package io.hotrow.spring.autoconfigure;

import io.hotrow.Hotrow;
import io.hotrow.spring.job.HotrowJobs;
import io.hotrow.spring.limit.RateLimitedPostProcessor;
import io.hotrow.spring.listener.HotrowListeners;
import io.hotrow.spring.lock.DistributedLockPostProcessor;
import io.hotrow.spring.lock.ThreadLocks;
import javax.sql.DataSource;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;

/** Makes the client, and turns on the annotations. Nothing connects to hotrow before the first call. */
@AutoConfiguration
@EnableConfigurationProperties(HotrowProperties.class)
@Import({HealthConfiguration.Boot3.class, HealthConfiguration.Boot4.class, MetricsConfiguration.class, TracingConfiguration.class})
public class HotrowAutoConfiguration {
  @Bean
  @ConditionalOnMissingBean
  HotrowConnectionDetails hotrowConnectionDetails(HotrowProperties properties) {
    return properties::urls;
  }

  @Bean
  @ConditionalOnMissingBean
  Hotrow hotrow(HotrowConnectionDetails connection, HotrowProperties properties, ObjectProvider<DataSource> dataSource,
      TransactionPhases phases, ObjectProvider<HotrowBuilderCustomizer> customizers) {
    Hotrow.Builder builder = Hotrow.builder(connection.urls())
        .apiKey(properties.apiKey())
        .deadline(properties.deadline())
        .deadlineInTransaction(properties.deadlineInTransaction())
        .batching(properties.batching())
        .transactions(new SpringTransactions(SingletonSupplier.of(dataSource::getObject), phases));
    customizers.orderedStream().forEach(customizer -> customizer.customize(builder));
    return builder.build();
  }

  @Bean
  static TransactionPhases hotrowTransactionPhases() {
    return new TransactionPhases();
  }

  @Bean
  ThreadLocks hotrowThreadLocks(Hotrow hotrow) {
    return new ThreadLocks(hotrow);
  }

  @Bean
  static DistributedLockPostProcessor hotrowDistributedLockPostProcessor(ObjectProvider<ThreadLocks> locks, Environment environment) {
    return new DistributedLockPostProcessor(SingletonSupplier.of(locks::getObject), environment);
  }

  @Bean
  HotrowListeners hotrowListeners(ConfigurableApplicationContext context, HotrowProperties properties) {
    return new HotrowListeners(context, properties.listeners().autoStartup());
  }

  @Bean
  HotrowJobs hotrowJobs(ConfigurableApplicationContext context, HotrowProperties properties) {
    return new HotrowJobs(context, properties.jobs().autoStartup());
  }

  @Bean
  static RateLimitedPostProcessor hotrowRateLimitedPostProcessor(ObjectProvider<Hotrow> hotrow, Environment environment) {
    return new RateLimitedPostProcessor(SingletonSupplier.of(hotrow::getObject), environment);
  }
}
