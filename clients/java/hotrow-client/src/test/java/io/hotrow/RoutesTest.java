package io.hotrow;

import static io.hotrow.Counter.Added.COUNTED;
import static io.hotrow.Counter.Added.DUPLICATE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.entry;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Every route, against the real program. The shared scenarios cover faults, and the statements on MySQL and PostgreSQL. */
@Timeout(60)
class RoutesTest {
  private static final Duration TEN_MINUTES = Duration.ofMinutes(10);
  private static final OptionalLong OLDEST = OptionalLong.empty();

  private static HotrowProcess server;
  private static Hotrow hotrow;
  private static Pool products;
  private static Connection db;

  @BeforeAll
  static void start(@TempDir Path folder) throws Exception {
    Path file = folder.resolve("shop.db");
    db = DriverManager.getConnection("jdbc:sqlite:" + file + "?busy_timeout=10000");
    Sql.execute(db,
        "CREATE TABLE product (id BIGINT PRIMARY KEY, stock INT NOT NULL, name TEXT)",
        "CREATE TABLE coupon (code VARCHAR(20) PRIMARY KEY, total INT, issued INT NOT NULL)",
        "CREATE TABLE seat (hall INT, place VARCHAR(5), state VARCHAR(5) NOT NULL, PRIMARY KEY (hall, place))",
        "CREATE TABLE pass (id BIGINT PRIMARY KEY, stock INT NOT NULL)",
        "CREATE TABLE post (id BIGINT PRIMARY KEY, views BIGINT NOT NULL)",
        "CREATE TABLE orders (id VARCHAR(64) PRIMARY KEY, status VARCHAR(20) NOT NULL)");
    server = HotrowProcess.start(null, Path.of("src/test/resources/shop.toml"), Map.of("DATABASE_URL", "sqlite:" + file));
    hotrow = Hotrow.builder(server.url()).build();
    products = hotrow.pool("products");
  }

  @AfterAll
  static void stop() throws SQLException {
    server.close();
    db.close();
  }

  @BeforeEach
  void reset() throws SQLException {
    db.setAutoCommit(true);
    hotrow.testing().reset();
    Sql.execute(db, "DELETE FROM orders",
        "REPLACE INTO product VALUES (7, 10, 'pen'), (8, 50, 'ink')",
        "REPLACE INTO coupon VALUES ('WELCOME', NULL, 0)",
        "REPLACE INTO seat VALUES (1, 'A', 'FREE'), (1, 'B', 'FREE')",
        "REPLACE INTO pass VALUES (1, 10)",
        "REPLACE INTO post VALUES (1, 0), (2, 5)");
  }

  @Test
  void anOrderOverSeveralPoolsFromCartToRefund() {
    Reservation hold = hotrow.order("a").user("u5").take("products", 7, 2).take("coupons", "WELCOME").data(Map.of("gift", true))
        .hold(TEN_MINUTES);
    assertThat(lines(hold)).containsExactly("products 7 2", "coupons WELCOME 1");
    assertThat(hold.items().get(0).row().get("name").as(String.class)).isEqualTo("pen");
    assertThat(hold.user()).isEqualTo("u5");
    assertThat(hold.data()).hasToString("{\"gift\":true}");
    assertThat(hold.expiresAt()).isAfter(hold.createdAt());
    assertThat(hold.extend(Duration.ofHours(1)).expiresAt()).isAfter(hold.expiresAt());

    Reservation edited = hold.amend("edit").set(Item.of(7, 3).in("products")).extend(TEN_MINUTES).apply();
    assertThat(edited.changes().get(0).items().get(0).quantity()).isEqualTo(1);
    assertThat(hold.confirm().confirmedAt()).isNotNull();
    hold.amend("more").expectConfirmed().set(Item.of(8, 1).in("products")).apply();
    hold.refund("return", Item.of(7, 1).in("products"));
    assertThat(lines(products.reservation("a"))).containsExactly("products 7 2", "products 8 1");
    assertThat(hold.refund().releasedAt()).isNotNull();
    assertThat(products.level(7)).isEqualByComparingTo("10");

    hotrow.order("b").user("u5").take("coupons", "WELCOME").reserve();
    assertThat(catchThrowableOfType(LimitReachedException.class, hotrow.order("c").user("u5").take("coupons", "WELCOME")::reserve).rows())
        .containsExactly(new RowsRefusedException.Row("coupons", Key.of("WELCOME")));
  }

  @Test
  void restocksAdjustmentsLevelsAndLists() {
    assertThat(products.restock("r", Item.of(7, 5)).items().get(0).quantity()).isEqualTo(5);
    Reservation hold = products.order("a").user("u").take(8, 30).hold(TEN_MINUTES);
    products.order("b").user("u").take(7, 2).reserve();
    products.release("b", "one", Item.of(7, 1));
    Adjustment.Result adjusted = products.adjust("s").count(8, 40).by(7, -4).actor("support").apply();
    assertThat(adjusted.actor()).isEqualTo("support");
    assertThat(adjusted.items()).contains(new Adjustment.Row(Key.of(8), new BigDecimal(50), new BigDecimal(40), new BigDecimal(30)));
    assertThat(products.levels(List.of(8L, 9L, 7L), Missing.SKIP, null))
        .containsExactly(entry(8L, BigDecimal.TEN), entry(7L, BigDecimal.TEN));
    assertThat(products.levels(List.of())).isEmpty();
    assertThat(hotrow.pool("coupons").level("WELCOME")).isNull();

    assertThat(products.holds().key(8)).map(Reservation::id).containsExactly("a");
    assertThat(products.reservationsOf("u").since(hold.createdAt()).pageSize(1)).hasSize(2);
    assertThat(products.reservationsOf("u").until(hold.createdAt())).isEmpty();
    assertThat(products.release("b").state()).isEqualTo(Reservation.State.RELEASED);
    hotrow.testing().advance(TEN_MINUTES.plusSeconds(1));
    assertThat(products.reservation("a").state()).isEqualTo(Reservation.State.EXPIRED);
  }

  @Test
  void anyMatchingRowWithACompositeKey() {
    Pool seats = hotrow.pool("seats");
    assertThat(seats.order("a").take(Item.any(Map.of("hall", 1), 1)).reserve().items().get(0).key()).isEqualTo(Key.of(List.of(1, "A")));
    assertThat(seats.level(List.of(1, "B"))).isEqualByComparingTo("1");
    assertThat(catchThrowableOfType(SoldOutException.class, seats.order("b").take(Item.any(Map.of("hall", 1), 2))::reserve).items())
        .containsExactly(new SoldOutException.Shortage(null, null, Json.parse("{\"hall\": 1}"), 2, BigDecimal.ONE));
  }

  @Test
  void counters() throws SQLException {
    Counter views = hotrow.counter("views");
    assertThat(List.of(views.add(1, 2), views.add(1, 1, "u", null), views.add(1, 1, "u", null), views.add(2, 1, null, "x"),
        views.add(2, 1, null, "x"))).containsExactly(COUNTED, COUNTED, DUPLICATE, COUNTED, DUPLICATE);
    assertThat(views.values(List.of(2, 3, 1), Missing.SKIP)).containsExactly(entry(2, 6L), entry(1, 3L));
    assertThatThrownBy(() -> views.value(3)).isInstanceOf(UnknownKeyException.class);
    assertThat(views.marks("u", List.of(1, 2))).containsExactly(entry(1, true), entry(2, false));
    assertThat(views.flush().rows()).isEqualTo(2);
    assertThat(Sql.column(db, "SELECT views FROM post ORDER BY id")).containsExactly("3", "6");
  }

  @Test
  void workflows() throws SQLException {
    Sql.execute(db, "INSERT INTO orders VALUES ('a', 'unpaid'), ('old', 'unpaid')");
    products.order("cart").take(7).hold(TEN_MINUTES);
    Workflow orders = hotrow.workflow("orders");
    Workflow.Action pay = orders.action("a", "pay").id("p").actor("web").expect("unpaid").reservation("cart").data(List.of(1));
    Workflow.Applied paid = pay.apply();
    assertThat(pay.apply().replayed()).isTrue();
    assertThat(products.reservation("cart").state()).isEqualTo(Reservation.State.CONFIRMED);
    assertThat(catchThrowableOfType(WrongStateException.class, () -> orders.apply("a", "pay")).last())
        .isEqualTo(new WrongStateException.Last("pay", "web", paid.time()));
    assertThat(orders.history("a"))
        .isEqualTo(new Workflow.History("paid", List.of(new Workflow.Transition("pay", "unpaid", "paid", "web", paid.time()))));
    assertThat(orders.action("old", "pay").withoutReservation().apply().to()).isEqualTo("paid");
    assertThat(orders.events().stream(OLDEST).map(Event::applied)).hasSize(2).startsWith(paid);
    assertThat(orders.events().backlog()).isEmpty();
  }

  @Test
  void jobs() throws InterruptedException {
    Job purge = hotrow.job("purge");
    assertThat(purge.pause().paused()).isTrue();
    assertThat(hotrow.jobs()).map(Job.Status::name).containsExactlyInAnyOrder("purge", "remind");
    purge.run();
    await(() -> purge.runs().stream().anyMatch(run -> run.manual() && run.state().equals("succeeded")));
    assertThat(purge.resume().lastRun().finishedAt()).isNotNull();
  }

  @Test
  void locks() throws InterruptedException {
    Lock lock = hotrow.lock("report");
    try (Lease one = lock.shared().acquire(); Lease other = lock.shared().acquire()) {
      assertThat(other.token()).isGreaterThan(one.token());
      assertThat(lock.status().holders()).isEqualTo(2);
      assertThat(lock.tryAcquire()).isEmpty();

      CompletableFuture<Lease> waiting = lock.waitUpTo(Duration.ofSeconds(Long.MAX_VALUE)).acquireAsync();
      await(() -> lock.status().waiters() == 1);
      waiting.cancel(true);
      await(() -> lock.status().waiters() == 0);
    }
    assertThat(lock.status()).isEqualTo(new Lock.Status(null, 1, 0, 0, null));

    Lease fixed = lock.fixedLease(Duration.ofSeconds(30)).acquire();
    fixed.renew(TEN_MINUTES);
    assertThat(lock.status().expiresIn()).isGreaterThan(Duration.ofMinutes(5));
    fixed.renew(Duration.ofSeconds(1));
    fixed.lost().toCompletableFuture().join();

    Lease next = lock.waitUpTo(TEN_MINUTES).acquire();
    Thread.currentThread().interrupt();
    next.release();
    assertThat(Thread.interrupted()).isTrue();
    assertThat(lock.status().holders()).isZero();
  }

  @Test
  void semaphores() {
    Lock exports = hotrow.lock("exports").permits(2);
    try (Lease one = exports.acquire(); Lease other = exports.acquire()) {
      assertThat(other.token()).isGreaterThan(one.token());
      assertThat(exports.tryAcquire()).isEmpty();
      assertThat(exports.status().permits()).isEqualTo(2);
      assertThatThrownBy(exports.permits(3)::acquire).isInstanceOf(InvalidRequestException.class);
      assertThatIllegalStateException().isThrownBy(() -> one.fence(db)).withMessageContaining("semaphore");
    }
  }

  @Test
  void multiLocks() throws SQLException {
    // UTF-16 would put the last two in the other order.
    try (Lease lease = hotrow.locks(List.of("\uD83D\uDE00", "\uFF21", "a", "a")).fixedLease(TEN_MINUTES).acquire()) {
      assertThat(lease.tokens().keySet()).containsExactly("a", "\uFF21", "\uD83D\uDE00");
      assertThatIllegalStateException().isThrownBy(lease::token);
      assertThat(hotrow.locks(List.of("a", "b")).tryAcquire()).isEmpty();
      lease.renew(TEN_MINUTES);
      db.setAutoCommit(false);
      lease.fence(db);
      assertThat(Sql.column(db, "SELECT token FROM hotrow_fence ORDER BY name"))
          .isEqualTo(lease.tokens().values().stream().map(String::valueOf).toList());
      db.rollback();
    }
    assertThat(hotrow.lock("a").status().holders()).isZero();
  }

  @Test
  void rateLimits() {
    RateLimit checkout = hotrow.limit("checkout");
    assertThat(checkout.take(7, 2)).isEqualTo(new RateLimit.Decision(true, 1, Duration.ZERO));
    RateLimit.Decision refused = checkout.take("7", 2);
    assertThat(refused.allowed()).isFalse();
    assertThat(refused.retryAfter()).isGreaterThan(TEN_MINUTES);
    assertThat(checkout.take(8).allowed()).isTrue();
  }

  @Test
  void rooms() throws InterruptedException {
    Room concert = hotrow.room("concert");
    await(() -> concert.join("u5").admitted());
    Room.Place inside = concert.join("u5");
    assertThat(inside.expiresAt()).isNotNull();
    assertThat(inside.toString()).doesNotContain(inside.ticket());
    Room.Place waiting = concert.join("u6");
    assertThat(waiting.position()).isEqualTo(1);
    assertThat(waiting.pollAfter()).isPositive();
    assertThat(concert.status()).isEqualTo(new Room.Status(1, 1));

    Pool passes = hotrow.pool("passes");
    assertThatThrownBy(passes.order("a").user("u6").ticket(inside.ticket()).take(1)::reserve).isInstanceOf(NotAdmittedException.class);
    Amendment more = passes.order("a").user("u5").ticket(inside.ticket()).take(1).hold(TEN_MINUTES).amend("more").set(Item.of(1, 2));
    assertThatThrownBy(more::apply).isInstanceOf(NotAdmittedException.class);
    assertThat(lines(more.ticket(inside.ticket()).apply())).containsExactly("passes 1 2");
    concert.leave("u5");
    await(() -> concert.join("u6").admitted());
  }

  @Test
  void tasks() throws SQLException {
    Job remind = hotrow.job("remind");
    Instant later = Instant.now().plus(TEN_MINUTES).truncatedTo(ChronoUnit.MILLIS);
    NewTask task = remind.newTask("a").payload(Map.of("order", 81)).at(later);
    assertThat(task.enqueue()).isEqualTo(new TaskStatus("a", "waiting", later, Json.parse("{\"order\": 81}"), 0, null, null, false));
    assertThat(task.enqueue().replayed()).isTrue();
    assertThat(remind.cancel("a").state()).isEqualTo("cancelled");

    assertThatIllegalStateException().isThrownBy(() -> task.enqueueInTransaction(db)).withMessageContaining("auto-commit");
    db.setAutoCommit(false);
    assertThatThrownBy(() -> task.enqueueInTransaction(db)).isInstanceOf(IdReusedException.class);
    assertThatThrownBy(() -> remind.newTask("b").payload("x".repeat(65_535)).enqueueInTransaction(db))
        .isInstanceOf(TooLargeException.class);
    assertThatThrownBy(() -> remind.newTask("é".repeat(128)).enqueueInTransaction(db)).isInstanceOf(InvalidRequestException.class);
    assertThatThrownBy(() -> remind.newTask("b").at(Instant.MAX).enqueueInTransaction(db)).isInstanceOf(InvalidRequestException.class);
    remind.newTask("b").delay(TEN_MINUTES).enqueueInTransaction(db);
    remind.newTask("c").enqueueInTransaction(db);
    db.commit();
    assertThat(remind.task("b").at()).isAfterOrEqualTo(later);
    assertThat(hotrow.jobs()).map(job -> job.name() + " " + job.tasks().due()).contains("remind 1");
  }

  @Test
  void workers() throws InterruptedException {
    Job remind = hotrow.job("remind");
    remind.newTask("flaky").payload(81).enqueue();
    remind.newTask("unreadable").payload("text").enqueue();
    List<String> seen = new CopyOnWriteArrayList<>();
    try (Worker worker = remind.work(2, Integer.class, task -> {
      seen.add(task.id() + " " + task.payload() + " " + task.attempt());
      if (task.attempt() == 1) {
        throw new IOException("\uD83D is half of a character, and so is the 1,000th byte " + "é".repeat(1000));
      }
    }); Worker misplaced = hotrow.job("purge").work(1, Void.class, task -> seen.add("never"))) {
      await(() -> remind.task("flaky").state().equals("succeeded") && remind.task("unreadable").state().equals("failed"));
      await(misplaced::isFailing);
      assertThat(worker.isFailing()).isFalse();
    }
    assertThat(seen).containsExactly("flaky 81 1", "flaky 81 2");
    assertThat(remind.task("unreadable").error()).contains("Integer");
  }

  @Test
  void aClaimConflictsWithOneThatSawOtherPools() throws Exception {
    Reservation before = hotrow.order("a").user("u").take("products", 7).hold(TEN_MINUTES);
    Reservation after = before.amend("coupon").set(Item.of("WELCOME", 1).in("coupons")).apply();
    assertThatIllegalStateException().isThrownBy(() -> hotrow.claim(db, after)).withMessageContaining("auto-commit");
    assertThatIllegalStateException().isThrownBy(() -> hotrow.claim(after)).withMessageContaining("Connection");

    db.setAutoCommit(false);
    hotrow.claim(db, after);
    assertThatThrownBy(() -> hotrow.claim(db, before)).isInstanceOf(NotClaimedException.class);
    db.commit();
    assertThat(products.events().follow(OLDEST).map(Event::type).limit(2)).containsExactly("reservation.held", "reservation.confirmed");
    assertThat(hotrow.stock().reservation("a").state()).isEqualTo(Reservation.State.CONFIRMED);
    assertThat(products.level(7)).isEqualByComparingTo("9");
  }

  @Test
  void aClaimConflictsWithOneThatSawNoPoolInCommon() throws Exception {
    Reservation before = hotrow.order("a").user("u").take("products", 7).hold(TEN_MINUTES);
    Reservation after = before.amend("swap").set(Item.of(7, 0).in("products")).set(Item.of("WELCOME", 1).in("coupons")).apply();
    db.setAutoCommit(false);
    hotrow.claim(db, before);
    assertThatThrownBy(() -> hotrow.claim(db, after)).isInstanceOf(NotClaimedException.class);
    db.rollback();
  }

  @Test
  void aLeaseThatHasEndedIsFenced() throws SQLException {
    Lease lease = hotrow.lock("ended").acquire();
    lease.release();
    db.setAutoCommit(false);
    assertThatThrownBy(() -> lease.fence(db)).isInstanceOf(FencedException.class);
  }

  @Test
  void aLowerTokenIsFenced() throws SQLException {
    try (Lease lease = hotrow.lock("fenced").acquire()) {
      db.setAutoCommit(false);
      lease.fence(db);
      lease.fence(db);
      Sql.execute(db, "UPDATE hotrow_fence SET token = token + 1");
      assertThatThrownBy(() -> lease.fence(db)).isInstanceOf(FencedException.class);
      db.rollback();
    }
  }

  @Test
  void aCursorMovesOnlyWithTheWork() throws SQLException {
    Stream.of("a", "b", "c").forEach(id -> products.order(id).take(7).reserve());
    EventCursor cursor = products.events().cursor("mailer");
    EventCursor.Handler record = event -> Sql.execute(db, "INSERT INTO orders VALUES ('" + event.subject() + "', 'mailed')");
    assertThatIllegalStateException().isThrownBy(() -> cursor.poll(db, Duration.ZERO, event -> {
      record.handle(event);
      if (event.id() == 2) {
        throw new IllegalStateException("The mail server is down");
      }
    }));
    // The database rolls back by itself after a deadlock, which a handler may catch.
    assertThatThrownBy(() -> cursor.poll(db, Duration.ZERO, event -> {
      db.rollback();
      record.handle(event);
    })).isInstanceOf(SqlFailedException.class).hasMessageContaining("caught an SQL error");
    assertThat(cursor.position(db)).hasValue(1);
    assertThat(cursor.poll(db, Duration.ZERO, record)).isEqualTo(2);
    assertThat(Sql.column(db, "SELECT id FROM orders ORDER BY id")).containsExactly("a", "b", "c");

    Event second = products.events().page(OptionalLong.of(1), 1, Duration.ZERO).get(0);
    db.setAutoCommit(false);
    assertThat(cursor.advance(db, OLDEST, second, record)).isFalse();
    assertThat(cursor.advance(db, OptionalLong.of(1), second, record)).isFalse();
    Sql.execute(db, "UPDATE hotrow_cursor SET last_id = 99");
    db.setAutoCommit(true);
    assertThatThrownBy(() -> cursor.poll(db, Duration.ZERO, record)).isInstanceOf(GoneException.class);
  }

  @Test
  void concurrentCallersEachGetTheirOwnAnswer() {
    List<CompletableFuture<String>> answers = IntStream.range(0, 300).mapToObj(n -> products.order("o" + n).take(8).reserveAsync()
        .handle((taken, error) -> taken != null && taken.id().equals("o" + n) ? "taken" : error.getClass().getSimpleName())).toList();
    assertThat(answers.stream().collect(Collectors.groupingBy(CompletableFuture::join, Collectors.counting())))
        .containsOnly(entry("taken", 50L), entry("SoldOutException", 250L));
  }

  private static List<String> lines(Reservation reservation) {
    return reservation.items().stream().map(line -> line.pool() + " " + line.key() + " " + line.quantity()).toList();
  }

  private static void await(BooleanSupplier condition) throws InterruptedException {
    while (!condition.getAsBoolean()) {
      Thread.sleep(10);
    }
  }
}
