package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Turns lines of JSON into calls of the client's public API. tests/system/clients/driver.py defines the lines. */
final class ScenarioDriver {
  /** A handler that waits for its {@code end_run}, which gives the error or null. */
  private record Handling(Task<Json> task, CompletableFuture<String> end) {}

  private final Map<String, Lease> leases = new ConcurrentHashMap<>();
  private final Map<String, Handling> handling = new ConcurrentHashMap<>();
  private final BlockingQueue<Task<Json>> started = new LinkedBlockingQueue<>();
  private volatile Hotrow hotrow;

  public static void main(String[] arguments) {
    ScenarioDriver driver = new ScenarioDriver();
    PrintStream out = new PrintStream(System.out, true, UTF_8);
    new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines().map(Json::parse)
        .forEach(request -> new Thread(() -> out.println(Json.of(driver.answer(request)))).start());
    System.exit(0);
  }

  private Body answer(Json request) {
    Body answer = new Body().with("n", request.integer("n"));
    try {
      return answer.with("ok", Json.of(run(request)));
    } catch (RuntimeException | SQLException | InterruptedException e) {
      return describe(e, answer);
    }
  }

  private Object run(Json request) throws SQLException, InterruptedException {
    String id = request.text("id");
    String name = request.text("name");
    return switch (request.text("op")) {
      case "open" -> open(request);
      case "reserve" -> show(reserve(request));
      case "confirm" -> show(pool(request).confirm(id));
      case "cancel" -> show(pool(request).cancel(id));
      case "refund" -> show(pool(request).refund(id));
      case "reservations" -> pool(request).reservationsOf(request.text("user")).pageSize((int) request.integer("page_size"))
          .stream().map(Reservation::id).toList();
      case "available" -> pool(request).level(key(request));
      case "add" -> hotrow.counter(request.text("counter")).add(key(request)) == Counter.Added.COUNTED;
      case "apply" -> hotrow.workflow(request.text("workflow")).apply(key(request), request.text("action")).to();
      case "events" -> pool(request).events().follow(OptionalLong.of(request.integer("after"))).limit(request.integer("count"))
          .map(ScenarioDriver::show).toList();
      case "lock" -> Long.toString(lock(request, List.of(name)).token());
      case "lock_all" -> lock(request, request.list("names", each -> each.as(String.class))).tokens().entrySet().stream()
          .collect(Collectors.toMap(Map.Entry::getKey, token -> token.getValue().toString()));
      case "lost" -> leases.get(name).lost().toCompletableFuture().join();
      case "unlock" -> unlock(name);
      case "claim" -> commitIfAllowed(request, connection -> pool(request).claim(connection, id));
      case "fence" -> commitIfAllowed(request, leases.get(name)::fence);
      case "consume" -> consume(request);
      case "take" -> show(hotrow.limit(request.text("limit")).take(key(request), request.integer("count")));
      case "enqueue" -> show(newTask(request).enqueue());
      case "enqueue_in" -> enqueueIn(request);
      case "work" -> work(request);
      case "next_run" -> show(started.take());
      case "run_lost" -> handling.get(String.valueOf(id)).task().lost().toCompletableFuture().join();
      case "end_run" -> endRun(request);
      default -> throw new IllegalArgumentException("There is no such op: " + request);
    };
  }

  private Object open(Json request) {
    hotrow = Hotrow.builder(request.get("urls").as(String[].class)).apiKey(request.text("api_key"))
        .deadline(request.millis("deadline_ms")).batching(request.flag("batching")).traceparent(() -> request.text("traceparent")).build();
    return null;
  }

  private Reservation reserve(Json request) {
    String id = request.text("id");
    AbstractOrder<?> order = request.text("pool") == null ? hotrow.order(id) : pool(request).order(id);
    for (Json line : request.get("items").elements()) {
      Item item = Item.of(key(line), line.integer("quantity"));
      order.take(line.text("pool") == null ? item : item.in(line.text("pool")));
    }
    order.user(request.text("user"));
    if (request.text("data") != null) {
      order.data(Json.parse(request.text("data")));
    }
    return request.get("hold_ms").isNull() ? order.reserve() : order.hold(request.millis("hold_ms"));
  }

  private Lease lock(Json request, List<String> names) {
    Lease lease = hotrow.locks(names).permits((int) Math.max(1, request.integer("permits"))).waitUpTo(request.millis("wait_ms"))
        .lease(request.millis("lease_ms")).acquire();
    leases.put(names.get(0), lease);
    return lease;
  }

  private NewTask newTask(Json request) {
    NewTask task = hotrow.job(request.text("job")).newTask(request.text("id"))
        .payload(request.optional("payload", text -> Json.parse(text.as(String.class))));
    return request.get("delay_ms").isNull() ? task : task.delay(request.millis("delay_ms"));
  }

  private Object enqueueIn(Json request) throws SQLException {
    try (Connection connection = connect(request)) {
      connection.setAutoCommit(false);
      newTask(request).enqueueInTransaction(connection);
      if (request.flag("commit")) {
        connection.commit();
      } else {
        connection.rollback();
      }
    }
    return null;
  }

  private Object work(Json request) {
    hotrow.job(request.text("job")).work((int) request.integer("concurrency"), payload -> payload, task -> {
      CompletableFuture<String> end = new CompletableFuture<>();
      handling.put(String.valueOf(task.id()), new Handling(task, end));
      started.add(task);
      if (end.join() != null) {
        throw new IllegalStateException(end.join());
      }
    });
    return null;
  }

  private Object endRun(Json request) {
    handling.get(String.valueOf(request.text("id"))).end().complete(request.text("error"));
    return null;
  }

  private Object unlock(String name) {
    leases.get(name).close();
    return null;
  }

  private Object consume(Json request) throws SQLException {
    EventCursor cursor = pool(request).events().cursor(request.text("consumer"));
    try (Connection connection = connect(request)) {
      while (true) {
        cursor.poll(connection, Duration.ofSeconds(20),
            event -> Sql.execute(connection, "INSERT INTO handled VALUES (" + event.id() + ")"));
      }
    }
  }

  private Pool pool(Json request) {
    return hotrow.pool(request.text("pool"));
  }

  private static boolean commitIfAllowed(Json request, Consumer<Connection> guard) throws SQLException {
    try (Connection connection = connect(request)) {
      connection.setAutoCommit(false);
      try {
        guard.accept(connection);
      } catch (NotClaimedException | FencedException e) {
        connection.rollback();
        return false;
      }
      Sql.execute(connection, request.text("sql"));
      connection.commit();
      return true;
    }
  }

  private static Connection connect(Json request) throws SQLException {
    Json database = request.get("database");
    String url = "jdbc:%s://%s:%d/%s".formatted(database.text("kind").equals("mysql") ? "mariadb" : "postgresql",
        database.text("host"), database.integer("port"), database.text("name"));
    return DriverManager.getConnection(url + "?allowPublicKeyRetrieval=true", database.text("user"), database.text("password"));
  }

  private static Object key(Json parent) {
    String key = parent.text("key");
    return key.matches("\\d+") ? Long.valueOf(key) : key;
  }

  private static Body show(Reservation reservation) {
    return new Body().with("id", reservation.id()).with("state", reservation.state().toString()).with("replayed", reservation.replayed())
        .with("items", reservation.items().stream().map(line -> Map.of("key", line.key().toString(), "quantity", line.quantity())).toList())
        .with("data", reservation.data().isNull() ? Json.NULL : reservation.data().toString());
  }

  private static Body show(RateLimit.Decision decision) {
    return new Body().with("allowed", decision.allowed()).with("remaining", decision.remaining())
        .with("retry_after_ms", decision.retryAfter().toMillis());
  }

  private static Body show(TaskStatus task) {
    return new Body().with("id", task.id()).with("state", task.state()).with("replayed", task.replayed());
  }

  private static Body show(Task<Json> task) {
    return new Body().with("id", Json.of(task.id())).with("attempt", task.attempt())
        .with("payload", task.payload().isNull() ? Json.NULL : task.payload().toString());
  }

  private static Body show(Event event) {
    return new Body().with("id", Long.toString(event.id())).with("type", event.type()).with("subject", event.subject())
        .with("keys", event.reservation().items().stream().map(line -> line.key().toString()).toList());
  }

  private static Body describe(Exception error, Body answer) {
    answer.with("error", error.getClass().getSimpleName().replaceAll("Exception$", "")).with("message",
        Stream.<Throwable>iterate(error, Objects::nonNull, Throwable::getCause).map(Throwable::toString).collect(Collectors.joining("\n")));
    if (error instanceof SoldOutException soldOut) {
      answer.with("items", soldOut.items().stream()
          .map(line -> Map.of("key", line.key().toString(), "requested", line.requested(), "available", line.available())).toList());
    } else if (error instanceof UnknownKeyException unknown) {
      answer.with("keys", unknown.keys().stream().map(Key::toString).toList());
    } else if (error instanceof WrongStateException wrong) {
      answer.with("state", wrong.state());
    } else if (error instanceof OutcomeUnknownException unknown) {
      answer.with("id", unknown.id());
    }
    return answer;
  }
}
