package io.hotrow;

import static java.util.Objects.requireNonNull;

import java.net.http.HttpClient;
import java.sql.Connection;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;

/** What every feature of one client shares: its settings, instances and threads. */
final class Transport {
  private static final Pattern TRACEPARENT = Pattern.compile("[0-9a-f-]{55}");

  private final Settings settings;
  private final Threads threads = new Threads();
  private final Timeouts timeouts = new Timeouts(threads);
  private final Router router;
  private final Set<Call<?>> waiting = ConcurrentHashMap.newKeySet();
  private final Set<LeaseClock> leases = ConcurrentHashMap.newKeySet();
  private volatile boolean closed;

  Transport(Settings settings, String apiKey, SSLContext sslContext) {
    this.settings = settings;
    HttpClient client = Http.newClient(threads, sslContext);
    this.router = new Router(
        settings.urls().stream().map(url -> new Instance(new Http(client, threads, url, apiKey), settings, threads)).toList());
  }

  <T> CompletableFuture<T> call(Request request, Function<Json, T> read) {
    return call(Operation.of(request), reply -> read.apply(reply.body()));
  }

  <T> CompletableFuture<T> call(Operation operation, Call.Reader<T> reader) {
    if (closed) {
      return CompletableFuture.failedFuture(new IllegalStateException("The hotrow client has been closed"));
    }
    Call<T> call = new Call<>(this, operation, reader);
    if (!operation.serverWait().isZero()) {
      endAtClose(call);
    }
    call.attempt();
    return call;
  }

  /** Reads one value for each key, from a route whose answer lists the rows under the route's own name. */
  <K, V> CompletableFuture<Map<K, V>> readRows(Route route, String action, Query query, Collection<K> keys, Function<Json, V> read) {
    List<K> asked = List.copyOf(keys);
    if (asked.isEmpty()) {
      return CompletableFuture.completedFuture(Map.of());
    }
    return call(route.get(action, query.withKeys(asked)), answer -> Key.match(asked, answer.get(action), read));
  }

  CompletableFuture<Boolean> ready() {
    CompletableFuture<Boolean> any = new CompletableFuture<>();
    CompletableFuture<?>[] asked = router.instances().stream().map(instance -> instance.ready().thenAcceptAsync(ready -> {
      if (ready) {
        any.complete(true);
      }
    }, threads)).toArray(CompletableFuture<?>[]::new);
    CompletableFuture.allOf(asked).thenRun(() -> any.complete(false));
    return any;
  }

  /** It blocks to learn the tables' prefix if no instance has answered yet. */
  Tables tables(Connection connection) {
    requireNonNull(connection, "connection");
    if (router.anyInfo() == null) {
      Call.await(call(Route.fixed("info").get("", new Query()), answer -> null));
    }
    return new Tables(connection, router.anyInfo().tablePrefix());
  }

  boolean inTransaction() {
    return settings.transactions() != null && settings.transactions().isActive();
  }

  Connection currentConnection() {
    if (!inTransaction()) {
      throw new IllegalStateException(settings.transactions() == null
          ? "This client does not know the current transaction. Pass the Connection, or set transactions() on the builder"
          : "This call must be made inside a transaction, and the thread has none");
    }
    return settings.transactions().connection();
  }

  /** A malformed value is left out, as W3C Trace Context has a receiver do. */
  String traceparent() {
    String value = settings.traceparent().get();
    return value != null && TRACEPARENT.matcher(value).matches() ? value : null;
  }

  void close() {
    closed = true;
    waiting.forEach(Call::interrupt);
    leases.forEach(LeaseClock::lose);
  }

  boolean isClosed() {
    return closed;
  }

  Settings settings() {
    return settings;
  }

  Threads threads() {
    return threads;
  }

  Timeouts timeouts() {
    return timeouts;
  }

  Router router() {
    return router;
  }

  /** The leases that are held. */
  Set<LeaseClock> leases() {
    return leases;
  }

  private void endAtClose(Call<?> call) {
    waiting.add(call);
    call.whenComplete((result, failure) -> waiting.remove(call));
    if (closed) {
      call.interrupt();
    }
  }
}
