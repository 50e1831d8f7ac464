package shop;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.http.ProblemDetail;
import org.springframework.stereotype.Component;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.client.HttpServerErrorException;
import org.springframework.web.client.ResourceAccessException;
import org.springframework.web.client.RestClient;

/** One of hotrow's stock pools, over HTTP. */
@Component
class Pool {
  private static final Logger log = LoggerFactory.getLogger(Pool.class);
  private static final int TRIES = 4;

  private final RestClient hotrow;
  private final String name;

  Pool(
      RestClient.Builder client,
      @Value("${hotrow.url}") String url,
      @Value("${hotrow.api-key}") String apiKey,
      @Value("${hotrow.pool}") String name) {
    if (!apiKey.isEmpty()) client.defaultHeaders(headers -> headers.setBearerAuth(apiKey));
    this.hotrow = client.baseUrl(url).build();
    this.name = name;
  }

  String name() {
    return name;
  }

  /** Throws Refusal unless the units are held. A hold whose answer was lost needs no undoing, since it lapses. */
  void hold(Order order, Duration time) throws InterruptedException {
    var line = Map.of("key", order.getProductId(), "quantity", order.getQuantity());
    var request = Map.of("id", order.getId(), "items", List.of(line), "hold_ms", time.toMillis());
    for (int attempt = 1; ; attempt++) {
      try {
        hotrow.post().uri("/v1/stock/{pool}/reserve", name).body(request).retrieve().toBodilessEntity();
        return;
      } catch (HttpClientErrorException refused) {
        throw refusalOf(refused);
      } catch (HttpServerErrorException | ResourceAccessException failure) {
        // 503, 504 or no answer. The id is the same in every try, so stock is taken once.
        log.warn("try {} of order {}: {}", attempt, order.getId(), failure.getMessage());
        if (attempt == TRIES) throw new Refusal(503, "unavailable");
        Thread.sleep(ThreadLocalRandom.current().nextLong(1000, 2000));
      }
    }
  }

  /** What the buyer can act on goes to the buyer. A wrong API key or pool is our own fault, and is logged as one. */
  private static RuntimeException refusalOf(HttpClientErrorException refused) {
    ProblemDetail problem = refused.getResponseBodyAs(ProblemDetail.class);
    Object code = problem == null || problem.getProperties() == null ? "" : problem.getProperties().get("code");
    int status = refused.getStatusCode().value();
    if (status == 409 || status == 422 || "unknown_key".equals(code)) return new Refusal(status, String.valueOf(code));
    return refused;
  }
}
