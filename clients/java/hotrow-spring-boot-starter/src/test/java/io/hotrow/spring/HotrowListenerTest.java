package io.hotrow.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.hotrow.Event;
import io.hotrow.spring.listener.HotrowListener;
import io.hotrow.spring.listener.HotrowListeners;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.jdbc.core.JdbcTemplate;

class HotrowListenerTest extends ShopTest {
  static class Notes {
    private final JdbcTemplate jdbc;
    private volatile String failOn;

    Notes(JdbcTemplate jdbc) {
      this.jdbc = jdbc;
    }

    @HotrowListener(pool = "products", types = {"reservation.expired", "reservation.released"})
    void ended(Event event) {
      jdbc.update("INSERT INTO note (text) VALUES (?)", event.subject() + " " + event.reservation().state());
      if (event.subject().equals(failOn)) {
        throw new IllegalStateException("The handler has failed after its write");
      }
    }

    @HotrowListener(workflow = "orders", consumer = "${spring.application.name}-payments")
    void applied(Event event) {
      jdbc.update("INSERT INTO note (text) VALUES (?)", event.subject() + " " + event.applied().to());
    }
  }

  @Autowired Notes handlers;
  @Autowired HotrowListeners listeners;
  @Autowired MeterRegistry meters;

  @AfterEach
  void stopFailing() {
    handlers.failOn = null;
  }

  @Test
  void aListenerGetsItsTypesFromItsSource() {
    hold("order-1", 7);
    hotrow.testing().advance(Duration.ofMinutes(11));
    hold("order-2", 7);
    awaitCursor("stock/products", 3);
    jdbc.update("INSERT INTO orders VALUES ('order-2', 7, 'unpaid')");
    hotrow.workflow("orders").apply("order-2", "pay");
    awaitCursor("workflows/orders", 1);
    assertThat(notes()).containsExactly("order-1 expired", "order-2 paid");
    assertThat(jdbc.queryForList("SELECT consumer FROM hotrow_cursor ORDER BY source", String.class))
        .containsExactly("shop/" + Notes.class.getName() + ".ended", "shop-payments");
  }

  @Test
  void aFailedEventIsRolledBackAndRetriedBeforeLaterOnes() {
    handlers.failOn = "order-2";
    List.of("order-1", "order-2", "order-3").forEach(id -> hold(id, 7).cancel());
    await().until(() -> failing() == 1);
    assertThat(notes()).containsExactly("order-1 released");
    handlers.failOn = null;
    awaitCursor("stock/products", 6);
    assertThat(notes()).containsExactly("order-1 released", "order-2 released", "order-3 released");
    await().until(() -> failing() == 0);
  }

  @Test
  void twoApplicationsHandleEachEventOnceAndARestartContinues() {
    anotherApplication().withBean(Notes.class.getName(), Notes.class).run(application -> {
      assertThat(application.getBean(HotrowListeners.class).isRunning()).isTrue();
      IntStream.range(0, 20).forEach(number -> hold("order-" + number, 7).cancel());
      awaitCursor("stock/products", 40);
    });
    listeners.stop();
    hold("order-20", 7).cancel();
    listeners.start();
    awaitCursor("stock/products", 42);
    assertThat(notes()).isEqualTo(IntStream.rangeClosed(0, 20).mapToObj(number -> "order-" + number + " released").toList());
  }

  @Test
  void aCursorThatIsGoneIsReportedUntilItIsFixed() {
    hold("order-1", 7);
    awaitCursor("stock/products", 1);
    listeners.stop();
    jdbc.update("UPDATE hotrow_cursor SET last_id = 99");
    listeners.start();
    await().until(() -> failing() == 1);
    jdbc.update("UPDATE hotrow_cursor SET last_id = 1");
    await().until(() -> failing() == 0);
  }

  private double failing() {
    return meters.get("hotrow.listeners.failing").gauge().value();
  }

  private void awaitCursor(String source, long lastId) {
    await().untilAsserted(() -> assertThat(jdbc.queryForList("SELECT last_id FROM hotrow_cursor WHERE source = ?", Long.class, source))
        .containsExactly(lastId));
  }
}
