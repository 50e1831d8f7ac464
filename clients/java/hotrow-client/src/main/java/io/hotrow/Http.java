package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpResponse.BodySubscribers;
import java.net.http.HttpResponse.ResponseInfo;
import java.nio.channels.UnresolvedAddressException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RunnableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;

/** Sends requests to one URL, and turns whatever happens into an {@link Outcome}. Only this class has the API key. */
final class Http {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(3);

  private final HttpClient client;
  private final Executor executor;
  private final String url;
  private final String apiKey;

  Http(HttpClient client, Executor executor, String url, String apiKey) {
    this.client = client;
    this.executor = executor;
    this.url = url;
    this.apiKey = apiKey;
  }

  static HttpClient newClient(Executor executor, SSLContext sslContext) {
    HttpClient.Builder builder = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1)
        .followRedirects(HttpClient.Redirect.NEVER).connectTimeout(CONNECT_TIMEOUT).executor(executor);
    return (sslContext == null ? builder : builder.sslContext(sslContext)).build();
  }

  String url() {
    return url;
  }

  /** Reads a path that is no call's own, such as {@code /readyz}. The future never fails. */
  CompletableFuture<Outcome> probe(String path, Duration timeout) {
    CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    RunnableFuture<?> response = prepare(request("GET", path, null, new Attempt.Headers(null, null)), Http::answer, outcome::complete);
    executor.execute(response);
    return outcome.orTimeout(timeout.toNanos(), TimeUnit.NANOSECONDS).exceptionally(late -> {
      response.cancel(true);
      return new Outcome.NotSent("it timed out", false);
    });
  }

  /** Sends the attempt to its own route. */
  void send(Attempt attempt) {
    Request call = attempt.request();
    RunnableFuture<?> response = prepare(request(call.method(), call.target(), call.body(), attempt.headers()), Http::answer, attempt::end);
    Exchange exchange = new Exchange();
    if (attempt.assignTo(exchange)) {
      exchange.started(response);
      executor.execute(response);
    }
  }

  /**
   * Gives a task that sends the request and blocks. {@code onEnd} gets the handler's result or the connection's failure, once.
   * Cancelling the task closes the connection.
   *
   * <p>{@link HttpClient#sendAsync} would end each request in the common pool, which the application may have filled, and on two
   * cores in a new thread.
   */
  RunnableFuture<?> prepare(HttpRequest request, BodyHandler<Outcome> handler, Consumer<Outcome> onEnd) {
    CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    outcome.thenAccept(onEnd);
    return new FutureTask<>(() -> client.send(request, head -> BodySubscribers.mapping(handler.apply(head), outcome::complete))) {
      @Override
      protected void setException(Throwable error) {
        super.setException(error);
        outcome.complete(failure(error));
      }

      @Override
      protected void done() {
        if (isCancelled()) {
          outcome.complete(new Outcome.Lost("the request was cancelled"));
        }
      }
    };
  }

  HttpRequest request(String method, String target, byte[] body, Attempt.Headers headers) {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url + target));
    if (apiKey != null) {
      request.header("Authorization", "Bearer " + apiKey);
    }
    if (headers.traceparent() != null) {
      request.header("traceparent", headers.traceparent());
    }
    if (headers.serverDeadline() != null) {
      request.header("Prefer", "wait=" + headers.serverDeadline().plusNanos(999_999_999).toSeconds());
    }
    if (body != null) {
      request.header("Content-Type", "application/json").method(method, BodyPublishers.ofByteArray(body));
    }
    return request.build();
  }

  static BodySubscriber<Outcome> answer(ResponseInfo head) {
    Duration retryAfter = head.headers().firstValue("Retry-After").filter(seconds -> seconds.matches("\\d{1,6}"))
        .map(seconds -> Duration.ofSeconds(Long.parseLong(seconds))).orElse(Duration.ZERO);
    return BodySubscribers.mapping(BodySubscribers.ofString(UTF_8),
        text -> new Outcome.Answer(head.statusCode(), jsonOrNull(text), retryAfter));
  }

  static Json jsonOrNull(String text) {
    try {
      return Json.parse(text);
    } catch (IllegalArgumentException e) {
      return Json.NULL;
    }
  }

  private static Outcome failure(Throwable error) {
    if (error instanceof HttpConnectTimeoutException) {
      return new Outcome.NotSent("no connection within " + CONNECT_TIMEOUT.toSeconds() + " s", true);
    }
    if (error instanceof ConnectException) {
      boolean unresolved =
          Stream.iterate(error, Objects::nonNull, Throwable::getCause).anyMatch(UnresolvedAddressException.class::isInstance);
      return new Outcome.NotSent(unresolved ? "the host name does not resolve" : "the connection was refused", true);
    }
    return new Outcome.Lost("the connection failed (" + error + ")");
  }
}
