package io.hotrow.spring;

import static java.util.Objects.requireNonNull;

import io.hotrow.Hotrow;
import io.hotrow.Reservation;
import io.hotrow.spring.autoconfigure.HotrowAutoConfiguration;
import io.hotrow.spring.autoconfigure.HotrowConnectionDetails;
import io.hotrow.spring.test.AutoConfigureHotrow;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Timeout;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.test.context.jdbc.Sql;
import org.springframework.transaction.support.TransactionTemplate;

/** An application on a fresh MariaDB database and the real hotrow. All the subclasses share it. */
@SpringBootTest(classes = ShopTest.Shop.class)
@AutoConfigureHotrow
@Sql("/rows.sql")
@Timeout(120)
abstract class ShopTest {
  @Configuration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  @Import({DistributedLockTest.Locked.class, HotrowListenerTest.Notes.class, HotrowJobTest.Handlers.class, RateLimitedTest.Limited.class})
  static class Shop {}

  @Autowired Hotrow hotrow;
  @Autowired HotrowConnectionDetails connection;
  @Autowired DataSource dataSource;
  @Autowired JdbcTemplate jdbc;
  @Autowired TransactionTemplate transaction;

  static {
    Awaitility.setDefaultTimeout(Duration.ofSeconds(30));
    Awaitility.setDefaultPollInterval(Duration.ofMillis(10));
  }

  @DynamicPropertySource
  static void database(DynamicPropertyRegistry properties) {
    URI server = URI.create(requireNonNull(System.getenv("HOTROW_TEST_MYSQL"), "run the tests under scripts/with-servers"));
    String name = "starter_" + UUID.randomUUID().toString().substring(0, 8);
    String[] login = server.getUserInfo().split(":");
    properties.add("spring.datasource.url",
        () -> "jdbc:mariadb://" + server.getHost() + ":" + server.getPort() + "/" + name + "?createDatabaseIfNotExist=true");
    properties.add("spring.datasource.username", () -> login[0]);
    properties.add("spring.datasource.password", () -> login.length > 1 ? login[1] : "");
  }

  /** Another application on the same database and the same hotrow. */
  ApplicationContextRunner anotherApplication() {
    DataSource shared = new DelegatingDataSource(dataSource);
    return new ApplicationContextRunner()
        .withConfiguration(AutoConfigurations.of(HotrowAutoConfiguration.class))
        .withPropertyValues("spring.application.name=shop", "hotrow.api-key=a-long-secret", "hotrow.urls=" + connection.urls().get(0))
        .withBean(DataSource.class, () -> shared)
        .withBean(JdbcTemplate.class, () -> new JdbcTemplate(shared))
        .withBean(JdbcTransactionManager.class, () -> new JdbcTransactionManager(shared));
  }

  Reservation hold(String id, long product) {
    return hotrow.order(id).take("products", product).hold(Duration.ofMinutes(10));
  }

  void note(String text) {
    jdbc.update("INSERT INTO note (text) VALUES (?)", text);
  }

  List<String> notes() {
    return jdbc.queryForList("SELECT text FROM note ORDER BY id", String.class);
  }

  boolean isHeld(String lock) {
    return hotrow.lock(lock).status().holders() > 0;
  }

  static <T> CompletableFuture<T> onAnotherThread(Supplier<T> work) {
    return CompletableFuture.supplyAsync(work, task -> new Thread(task).start());
  }
}
