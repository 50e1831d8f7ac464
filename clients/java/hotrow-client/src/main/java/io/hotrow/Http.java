package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpResponse.BodySubscribers;
import java.net.http.HttpResponse.ResponseInfo;
import java.nio.channels.UnresolvedAddressException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;

/** Sends requests to one URL, and turns whatever happens into an {@link Outcome}. Only this class has the API key. */
final class Http {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(3);

  private final HttpClient client;
  private final String url;
  private final String apiKey;

  Http(HttpClient client, String url, String apiKey) {
    this.client = client;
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
    Future<?> response = start(request("GET", path, null), Http::answer, outcome::complete);
    return outcome.orTimeout(timeout.toNanos(), TimeUnit.NANOSECONDS).exceptionally(late -> {
      response.cancel(true);
      return new Outcome.NotSent("it timed out", false);
    });
  }

  /** Sends the attempt to its own route. */
  void send(Attempt attempt) {
    Request call = attempt.request();
    HttpRequest.Builder request = request(call.method(), call.target(), call.body());
    Attempt.Headers headers = attempt.headers();
    if (headers.traceparent() != null) {
      request.header("traceparent", headers.traceparent());
    }
    if (headers.serverDeadline() != null) {
      request.header("Prefer", "wait=" + headers.serverDeadline().plusNanos(999_999_999).toSeconds());
    }
    Exchange exchange = new Exchange();
    if (attempt.assignTo(exchange)) {
      exchange.started(start(request, Http::answer, attempt::end));
    }
  }

  /** {@code onEnd} gets the handler's result or the connection's failure, once. Cancelling the future closes the connection. */
  Future<?> start(HttpRequest.Builder request, BodyHandler<Outcome> handler, Consumer<Outcome> onEnd) {
    CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    outcome.thenAccept(onEnd);
    // The response's own future completes in the common pool, which the application may have filled. A renewal cannot wait for that.
    CompletableFuture<?> response =
        client.sendAsync(request.build(), head -> BodySubscribers.mapping(handler.apply(head), outcome::complete));
    response.exceptionally(error -> {
      outcome.complete(failure(error));
      return null;
    });
    return response;
  }

  HttpRequest.Builder request(String method, String target, byte[] body) {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url + target));
    if (apiKey != null) {
      request.header("Authorization", "Bearer " + apiKey);
    }
    if (body == null) {
      return request.GET();
    }
    return request.header("Content-Type", "application/json").method(method, BodyPublishers.ofByteArray(body));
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
    Throwable cause = error instanceof CompletionException ? error.getCause() : error;
    if (cause instanceof HttpConnectTimeoutException) {
      return new Outcome.NotSent("no connection within " + CONNECT_TIMEOUT.toSeconds() + " s", false);
    }
    if (cause instanceof ConnectException) {
      boolean unresolved = cause.getCause() instanceof UnresolvedAddressException;
      return new Outcome.NotSent(unresolved ? "the host name does not resolve" : "the connection was refused", true);
    }
    return new Outcome.Lost("the connection failed (" + cause + ")");
  }
}
