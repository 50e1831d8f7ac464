package io.hotrow.spring.test;

import io.hotrow.HotrowProcess;
import io.hotrow.spring.autoconfigure.HotrowAutoConfiguration;
import io.hotrow.spring.autoconfigure.HotrowConnectionDetails;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Primary;
import org.springframework.util.StringUtils;

/** Points the application's client at the test's hotrow. It also gives a test slice, such as {@code @JdbcTest}, that client. */
@Configuration(proxyBeanMethods = false)
@EnableConfigurationProperties(HotrowTestProperties.class)
@ImportAutoConfiguration(HotrowAutoConfiguration.class)
class HotrowTestConfiguration {
  /** hotrow validates its config against the application's tables, so it starts after they have been made. */
  @Bean
  @Primary
  @DependsOnDatabaseInitialization
  HotrowConnectionDetails hotrowTestServer(HotrowTestProperties properties, ObjectProvider<DataSource> dataSource) {
    if (StringUtils.hasText(properties.url())) {
      return () -> List.of(properties.url());
    }
    Map<String, String> environment = new HashMap<>();
    dataSource.ifAvailable(source -> environment.put("DATABASE_URL", DatabaseUrl.of(source)));
    Path program = StringUtils.hasText(properties.program()) ? Path.of(properties.program()) : null;
    return new StartedServer(HotrowProcess.start(program, Path.of(properties.config()), environment));
  }

  private record StartedServer(HotrowProcess process) implements HotrowConnectionDetails, AutoCloseable {
    @Override
    public List<String> urls() {
      return List.of(process.url());
    }

    @Override
    public void close() {
      process.close();
    }
  }
}
