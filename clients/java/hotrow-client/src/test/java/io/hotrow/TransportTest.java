package io.hotrow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.io.IOException;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** What the client puts on the wire, against a server that the test controls. */
@Timeout(20)
class TransportTest {
  private static final String HELD = "{\"id\": \"a\", \"state\": \"held\"}";
  private static final String GRANT = "{\"handle\": \"h\", \"token\": 5, \"expires_in_ms\": 60000, \"waited_ms\": 0}";
  private static final String ROW_LOCKED = "{\"code\": \"unavailable\", \"detail\": \"row 7 is locked\", \"row_locked\": true}";

  private FakeServer server;
  private Hotrow hotrow;
  private Pool pool;

  @BeforeEach
  void start() throws IOException {
    server = new FakeServer();
    hotrow = server.client().batchHeadTimeout(Duration.ofHours(1)).build();
    pool = hotrow.pool("p");
  }

  @AfterEach
  void stop() {
    hotrow.close();
    server.close();
  }

  @Test
  void callsQueueUntilTheHeadOfTheEarlierBatchArrives() throws Exception {
    FakeServer.Received first = batchBehindALoneCall();
    List<CompletableFuture<Reservation>> queued = IntStream.range(0, 1005).mapToObj(n -> pool.confirmAsync("q" + n)).toList();
    queued.get(0).cancel(true);
    first.head(200);

    FakeServer.Received second = server.next();
    assertThat(second.calls()).hasSize(999);
    assertThat(second.calls().get(0).get("body").text("id")).isEqualTo("q1");
    second.head(200);
    assertThat(server.next().calls()).hasSize(5);

    second.line(1, HELD);
    assertThat(queued.get(2).get().state()).isEqualTo(Reservation.State.HELD);
    assertThat(queued.get(1)).isNotDone();
  }

  @Test
  void aBatchWithoutAHeadSoonLetsTheQueueGo() throws Exception {
    pool = server.client().build().pool("p");
    batchBehindALoneCall();
    pool.confirmAsync("next");
    assertThat(server.next().calls()).map(call -> call.get("body").text("id")).containsExactly("next");
  }

  @Test
  void anAttemptTimesOutThoughALongerOneBeganFirst() throws Exception {
    Hotrow impatient = server.client().deadline(Duration.ofSeconds(2)).build();
    CompletableFuture<Lease> waiting = impatient.lock("l").waitUpTo(Duration.ofHours(1)).acquireAsync();
    server.next();
    for (int call = 0; call < 2; call++) {
      assertThatThrownBy(() -> impatient.pool("p").confirm("a")).isInstanceOf(OutcomeUnknownException.class);
    }
    assertThat(waiting).isNotDone();
    impatient.close();
    assertThatThrownBy(waiting::get).hasRootCauseInstanceOf(CancelledException.class);
  }

  @Test
  void theGrantOfACancelledAcquireIsReleased() throws Exception {
    CompletableFuture<Lease> acquired = hotrow.lock("l").acquireAsync();
    FakeServer.Received request = server.next();
    acquired.cancel(true);
    request.answer(200, GRANT);
    assertThat(server.next().path()).isEqualTo("/v1/locks/release");
  }

  @Test
  void aRenewalToAMomentIsStillRetried() throws Exception {
    CompletableFuture<Lease> acquired = hotrow.lock("l").fixedLease(Duration.ofMinutes(1)).acquireAsync();
    server.next().answer(200, GRANT);
    CompletableFuture<Void> renewed = acquired.thenAcceptAsync(lease -> lease.renew(Duration.ofMillis(1)));
    server.next().answer(502, "");
    server.next().answer(200, GRANT.replace("60000", "1"));
    renewed.get();
    assertThat(acquired.get().isHeld()).isFalse();
  }

  @Test
  void anAddWhoseAnswerWasLostMayBeItsOwnDuplicate() throws Exception {
    CompletableFuture<Counter.Added> added = hotrow.counter("likes").addAsync(1, 1, "u", null);
    server.next().answer(502, "");
    server.next().answer(200, "{\"counted\": false}");
    assertThat(added.get()).isEqualTo(Counter.Added.COUNTED_OR_DUPLICATE);
  }

  @Test
  void aCallbackThatBlocksDoesNotStallItsBatch() throws Exception {
    FakeServer.Received first = batchBehindALoneCall();
    CompletableFuture<Reservation> early = pool.confirmAsync("early");
    CompletableFuture<Reservation> late = pool.confirmAsync("late");
    CompletableFuture<Reservation> both = early.thenApply(ignored -> late.join());
    first.head(200);

    FakeServer.Received second = server.next();
    second.head(200);
    second.line(0, HELD);
    second.line(1, HELD);
    assertThat(both.get().id()).isEqualTo("a");
  }

  @Test
  void theCallsOfARefusedBatchAreSentAlone() throws Exception {
    batchBehindALoneCall().answer(413, "<h1>Too large</h1>");
    FakeServer.Received alone = server.next();
    assertThat(alone.path()).isEqualTo("/v1/stock/p/confirm");
    assertThat(alone.body().text("id")).isEqualTo("joined");
  }

  @Test
  void largeAndWaitingCallsAreNeverJoined() throws Exception {
    batchBehindALoneCall();
    pool.order("large").take(1).data("x".repeat(20_000)).reserveAsync();
    assertThat(server.next().path()).isEqualTo("/v1/stock/p/reserve");
    hotrow.lock("l").waitUpTo(Duration.ofSeconds(5)).acquireAsync();
    assertThat(server.next().path()).isEqualTo("/v1/locks/acquire");
  }

  @Test
  void aLockedRowIsRetriedOnlyOutsideATransaction() throws Exception {
    AtomicBoolean active = new AtomicBoolean();
    List<CallObserver.Report> reports = new CopyOnWriteArrayList<>();
    Pool observed = server.client().observer(reports::add).transactions(new Transactions() {
      @Override
      public boolean isActive() {
        return active.get();
      }

      @Override
      public Connection connection() {
        throw new AssertionError("An HTTP call needs no connection");
      }
    }).build().pool("p");

    CompletableFuture<Reservation> outside = observed.confirmAsync("a");
    server.next().answer(503, ROW_LOCKED);
    FakeServer.Received retry = server.next();
    assertThat(retry.header("Prefer")).isNull();
    retry.answer(200, HELD);
    outside.get();

    active.set(true);
    CompletableFuture<Reservation> inside = observed.confirmAsync("a");
    FakeServer.Received only = server.next();
    assertThat(only.header("Prefer")).isEqualTo("wait=2");
    only.answer(503, ROW_LOCKED);
    assertThatThrownBy(inside::get).cause().isInstanceOf(UnavailableException.class).hasMessageContainingAll("row 7", "own transaction");

    assertThat(reports).map(report -> report.route() + " " + report.outcome() + " " + report.attempts())
        .containsExactly("POST /v1/stock/{pool}/confirm ok 2", "POST /v1/stock/{pool}/confirm unavailable 1");

    observed.confirmAsync("lone");
    server.next();
    observed.confirmAsync("joined");
    FakeServer.Received batch = server.next();
    assertThat(batch.path() + " " + batch.header("Prefer")).isEqualTo("/v1/batch wait=2");
  }

  @Test
  void anInterruptedWriteHasAnUnknownOutcome() throws Exception {
    Thread caller = Thread.currentThread();
    ExecutorService interrupter = Executors.newSingleThreadExecutor();
    interrupter.submit(() -> {
      server.next();
      caller.interrupt();
      return null;
    });
    interrupter.shutdown();
    OutcomeUnknownException unknown = catchThrowableOfType(OutcomeUnknownException.class, () -> pool.confirm("a"));
    assertThat(Thread.interrupted()).isTrue();
    assertThat(unknown.id()).isEqualTo("a");
    assertThat(unknown.getStackTrace()).anyMatch(frame -> frame.getClassName().equals(getClass().getName()));
  }

  @Test
  void aRenewalThatIsRefusedLosesTheLease() throws Exception {
    CompletableFuture<Lease> acquired = hotrow.lock("l").acquireAsync();
    server.next().answer(200, GRANT.replace("60000", "6000"));
    Lease lease = acquired.get();
    FakeServer.Received renewal = server.next();
    assertThat(lease.isHeld()).isTrue();
    renewal.answer(409, "{\"code\": \"not_held\"}");
    lease.lost().toCompletableFuture().get();
    assertThatThrownBy(lease::close).isInstanceOf(LeaseLostException.class);
    assertThat(server.next().path()).isEqualTo("/v1/locks/release");
  }

  @Test
  void aReleaseThatFindsNoLeaseReportsTheLoss() throws Exception {
    CompletableFuture<Void> released = grantedLease().releaseAsync();
    server.next().answer(409, "{\"code\": \"not_held\"}");
    assertThatThrownBy(released::get).hasCauseInstanceOf(LeaseLostException.class);
  }

  @Test
  void closingTheClientLosesItsLeasesAndRefusesCalls() throws Exception {
    Lease lease = grantedLease();
    hotrow.close();
    assertThat(lease.isHeld()).isFalse();
    assertThatIllegalStateException().isThrownBy(() -> pool.confirm("a")).withMessageContaining("closed");
  }

  @Test
  void readinessFollowsTheServer() throws Exception {
    for (int status : new int[] {503, 200}) {
      CompletableFuture<Boolean> ready = hotrow.readyAsync();
      server.next().answer(status, "{}");
      assertThat(ready.get()).isEqualTo(status == 200);
    }
  }

  @Test
  void namesAndTraceparentsStayText() throws Exception {
    server.client().traceparent(() -> "a\"\r\nX: y").build().pool("a/../b?c").reservationAsync("1 +&x=é");
    FakeServer.Received request = server.next();
    assertThat(request.path()).isEqualTo("/v1/stock/a%2F..%2Fb%3Fc/reservation?id=1%20%2B%26x%3D%C3%A9");
    assertThat(request.header("traceparent")).isNull();
  }

  private Lease grantedLease() throws Exception {
    CompletableFuture<Lease> acquired = hotrow.lock("l").acquireAsync();
    server.next().answer(200, GRANT);
    return acquired.get();
  }

  /** Leaves one call outstanding, and gives the batch of a second call, whose head has not been sent. */
  private FakeServer.Received batchBehindALoneCall() throws InterruptedException {
    pool.confirmAsync("lone");
    assertThat(server.next().path()).isEqualTo("/v1/stock/p/confirm");
    pool.confirmAsync("joined");
    FakeServer.Received batch = server.next();
    assertThat(batch.path()).isEqualTo("/v1/batch");
    return batch;
  }
}
