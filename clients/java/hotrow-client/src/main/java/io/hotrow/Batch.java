package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpResponse.BodySubscribers;
import java.net.http.HttpResponse.ResponseInfo;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.concurrent.RunnableFuture;

/** One request to {@code /v1/batch}. It ends each attempt as that attempt's line arrives. */
final class Batch implements Flow.Subscriber<List<ByteBuffer>> {
  private static final Outcome NO_LINE = new Outcome.Lost("the batch ended without an answer to this call");

  private final Http http;
  private final Batcher batcher;
  private final CompletableFuture<Void> head;
  private final Exchange exchange = new Exchange();
  private final List<Attempt> attempts = new ArrayList<>();
  private final BatchLines lines = new BatchLines(this::onAnswer);

  /** The batch completes {@code head} when the response begins, or when none will come. */
  Batch(Http http, Batcher batcher, CompletableFuture<Void> head) {
    this.http = http;
    this.batcher = batcher;
    this.head = head;
  }

  /** Sends those attempts that have not ended, and blocks until the response has. */
  void send(List<Attempt> queued) {
    for (Attempt attempt : queued) {
      if (attempt.assignTo(exchange)) {
        attempts.add(attempt);
      }
    }
    if (attempts.isEmpty()) {
      head.complete(null);
      return;
    }
    Duration serverDeadline = attempts.get(0).headers().serverDeadline();
    RunnableFuture<?> response =
        http.prepare(http.request("POST", "/v1/batch", body(), new Attempt.Headers(null, serverDeadline)), this::onHead, this::onEnd);
    exchange.started(response);
    response.run();
  }

  /** Each call's body is JSON already, and is copied. A target and a traceparent have no character that JSON escapes. */
  private byte[] body() {
    ByteBuffer out = ByteBuffer.allocate(attempts.stream().mapToInt(attempt -> attempt.request().size()).sum());
    String before = "{\"calls\":[";
    for (Attempt attempt : attempts) {
      Request call = attempt.request();
      String traceparent = attempt.headers().traceparent();
      String trace = traceparent == null ? "" : ",\"traceparent\":\"" + traceparent + "\"";
      String body = call.body() == null ? "" : ",\"body\":";
      out.put((before + "{\"method\":\"" + call.method() + "\",\"path\":\"" + call.target() + "\"" + trace + body).getBytes(UTF_8));
      if (call.body() != null) {
        out.put(call.body());
      }
      before = "},";
    }
    out.put("}]}".getBytes(UTF_8));
    return Arrays.copyOf(out.array(), out.position());
  }

  private BodySubscriber<Outcome> onHead(ResponseInfo response) {
    head.complete(null);
    return response.statusCode() == 200 ? BodySubscribers.fromSubscriber(this, done -> NO_LINE) : Http.answer(response);
  }

  private void onAnswer(Outcome.Answer answer, int index) {
    if (index < attempts.size()) {
      attempts.get(index).end(answer);
    }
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

  @Override
  public void onNext(List<ByteBuffer> chunks) {
    batcher.holdQueueDuring(() -> chunks.forEach(lines::add));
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
