package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpResponse.BodySubscribers;
import java.net.http.HttpResponse.ResponseInfo;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;

/** One request to {@code /v1/batch}. It ends each attempt as that attempt's line arrives. */
final class Batch implements Flow.Subscriber<String> {
  private static final Outcome NO_LINE = new Outcome.Lost("the batch ended without an answer to this call");

  private final Http http;
  private final Exchange exchange = new Exchange();
  private final List<Attempt> attempts = new ArrayList<>();
  private final CompletableFuture<Void> head = new CompletableFuture<>();

  private Batch(Http http) {
    this.http = http;
  }

  /** Sends those attempts that have not ended. The future completes when the response begins, or the request fails. */
  static CompletableFuture<Void> send(Http http, List<Attempt> queued) {
    Batch batch = new Batch(http);
    for (Attempt attempt : queued) {
      if (attempt.assignTo(batch.exchange)) {
        batch.attempts.add(attempt);
      }
    }
    if (batch.attempts.isEmpty()) {
      return CompletableFuture.completedFuture(null);
    }
    batch.exchange.started(http.start(http.request("POST", "/v1/batch", batch.body()), batch::onHead, batch::onEnd));
    return batch.head;
  }

  /** Each call's body is JSON already, and is copied. A target and a traceparent have no character that JSON escapes. */
  private byte[] body() {
    ByteArrayOutputStream out = new ByteArrayOutputStream(attempts.size() * 256);
    String before = "{\"calls\":[";
    for (Attempt attempt : attempts) {
      Request call = attempt.request();
      String traceparent = attempt.headers().traceparent();
      String trace = traceparent == null ? "" : ",\"traceparent\":\"" + traceparent + "\"";
      String body = call.body() == null ? "" : ",\"body\":";
      out.writeBytes((before + "{\"method\":\"" + call.method() + "\",\"path\":\"" + call.target() + "\"" + trace + body).getBytes(UTF_8));
      if (call.body() != null) {
        out.writeBytes(call.body());
      }
      before = "},";
    }
    out.writeBytes("}]}".getBytes(UTF_8));
    return out.toByteArray();
  }

  private BodySubscriber<Outcome> onHead(ResponseInfo response) {
    head.complete(null);
    return response.statusCode() == 200 ? BodySubscribers.fromLineSubscriber(this, done -> NO_LINE, UTF_8, "\n") : Http.answer(response);
  }

  private void onEnd(Outcome outcome) {
    head.complete(null);
    // One call, or a proxy's size limit, can get the whole batch refused. No call was started, so each is judged alone.
    boolean refused = outcome instanceof Outcome.Answer answer && (answer.status() == 400 || answer.status() == 413);
    for (Attempt attempt : attempts) {
      if (refused) {
        http.send(attempt);
      } else {
        attempt.end(outcome);
      }
    }
  }

  @Override
  public void onSubscribe(Flow.Subscription subscription) {
    subscription.request(Long.MAX_VALUE);
  }

  /** A line that cannot be read answers no call, so its call ends with the stream. */
  @Override
  public void onNext(String text) {
    Json line = Http.jsonOrNull(text);
    int index = line.node().path("index").asInt(-1);
    if (index >= 0 && index < attempts.size()) {
      attempts.get(index).end(new Outcome.Answer((int) line.integer("status"), line.get("body"), Duration.ZERO));
    }
  }

  @Override
  public void onError(Throwable error) {
    // The response fails too, which calls onEnd.
  }

  @Override
  public void onComplete() {
    // The response completes too, which calls onEnd.
  }
}
