package io.hotrow;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** What a worker puts on the wire, against a server that the test controls. */
@Timeout(30)
class WorkerTest {
  private static final String NONE_LOST = "{\"lost\": []}";

  private final BlockingQueue<Task<Void>> started = new LinkedBlockingQueue<>();
  private FakeServer server;
  private Hotrow hotrow;

  @BeforeEach
  void start() throws IOException {
    server = new FakeServer();
    hotrow = server.client().build();
  }

  @AfterEach
  void stop() {
    hotrow.close();
    server.close();
  }

  @Test
  void aClaimAsksForTheFreeSlotsAndStoppingWaitsForTheResults() throws Exception {
    CountDownLatch mayEnd = new CountDownLatch(1);
    Worker worker = hotrow.job("j").work(3, Void.class, task -> mayEnd.await());
    FakeServer.Received first = server.next();
    first.answer(502, "");
    server.next().answer(404, "{\"code\": \"not_found\"}");
    FakeServer.Received again = server.next();
    again.answer(200, runs(600_000, "a"));
    FakeServer.Received second = server.next();
    assertThat(List.of(first, again, second)).map(claim -> claim.body().integer("max")).containsExactly(3L, 3L, 2L);
    assertThat(again.body().text("id")).isEqualTo(first.body().text("id")).isNotEqualTo(second.body().text("id"));

    CompletableFuture<Void> stopped = worker.stop().toCompletableFuture();
    mayEnd.countDown();
    FakeServer.Received finish = server.next();
    assertThat(finish.body()).hasToString("{\"results\":[{\"handle\":\"a\"}]}");
    assertThat(stopped).isNotDone();
    finish.answer(200, NONE_LOST);
    stopped.get();
  }

  @Test
  void aLostRunIsInterruptedAndItsFailureIsNotReported() throws Exception {
    Worker worker = hotrow.job("j").work(1, Void.class, task -> {
      started.add(task);
      new CountDownLatch(1).await();
    });
    server.next().answer(200, runs(12_000, "a"));
    Task<Void> task = started.take();
    FakeServer.Received renewal = server.next();
    assertThat(renewal.body()).hasToString("{\"handles\":[\"a\"]}");
    assertThat(task.isHeld()).isTrue();
    renewal.answer(200, "{\"lease_ms\": 600000, \"lost\": [\"a\"]}");
    task.lost().toCompletableFuture().get();
    assertThat(server.next().path()).isEqualTo("/v1/jobs/j/claim");
    // A result would never be answered, so this would not return.
    worker.close();
  }

  @Test
  void aRunWhoseLeaseHasPassedIsNotStarted() throws Exception {
    Worker worker = hotrow.job("j").work(1, Void.class, started::add);
    server.next().answer(200, runs(0, "a"));
    assertThat(server.next().path()).isEqualTo("/v1/jobs/j/claim");
    worker.close();
    assertThat(started).isEmpty();
  }

  private static String runs(long leaseMs, String handle) {
    return "{\"lease_ms\": %d, \"waited_ms\": 0, \"runs\": [{\"handle\": \"%s\", \"id\": \"t\"}]}".formatted(leaseMs, handle);
  }
}
