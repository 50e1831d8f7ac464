package io.hotrow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The rules that need no server. */
class ValuesTest {
  @ParameterizedTest
  @ValueSource(strings = {"localhost:7411", "ftp://a", "http://", "http://u:secret@a", "http://a?secret", "http://a b/secret"})
  void aBadUrlIsRefusedAndNotRepeated(String url) {
    assertThatIllegalArgumentException().isThrownBy(() -> Hotrow.builder(url)).withMessageContaining("URL")
        .withMessageNotContaining("secret").withNoCause();
  }

  @Test
  void theApiKeyIsNeverShown() {
    assertThatIllegalArgumentException().isThrownBy(() -> Hotrow.builder("http://127.0.0.1").apiKey("secret\n"))
        .withMessageNotContaining("secret");
    assertThat(Hotrow.builder("http://127.0.0.1//").apiKey("secret").build()).hasToString("Hotrow[http://127.0.0.1]");
  }

  @Test
  void aTablePrefixThatIsNotANameNeverReachesSql() {
    Function<String, Outcome> judge = info -> Handshake.failure("u", new Outcome.Answer(200, Json.parse(info), Duration.ZERO));
    assertThat(judge.apply(FakeServer.INFO)).isNull();
    assertThat(judge.apply(FakeServer.INFO.replace("hotrow_", "a; b"))).isInstanceOf(Outcome.Misconfigured.class);
  }

  @ParameterizedTest
  @ValueSource(ints = {408, 429})
  void aBusyProxyIsNotAWrongUrl(int status) {
    assertThat(Handshake.failure("u", new Outcome.Answer(status, Json.NULL, Duration.ZERO)))
        .isInstanceOfSatisfying(Outcome.NotSent.class, outcome -> assertThat(outcome.unreachable()).isFalse());
  }

  @Test
  void aDeadlineCannotOutlastTheIdOfAnAdd() {
    assertThatIllegalArgumentException().isThrownBy(() -> Hotrow.builder("http://127.0.0.1").deadline(Duration.ofSeconds(301)))
        .withMessageContaining("5 minutes");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 7, 1000})
  void theLinesOfABatchMayBeCutAnywhere(int chunkBytes) {
    byte[] text = """
        {"index":1,"status":200,"body":{"id":"é}\\n","n":[1.10]}}
        {"index":2,"status":200,"body":{"broken":
        {"body": {"code": "overloaded"}, "added": {"index": 9}, "status": 503, "index": 0}
        {"index":3,"status":200,"body":{}""".getBytes(StandardCharsets.UTF_8);
    List<String> answers = new ArrayList<>();
    BatchLines lines = new BatchLines((answer, index) -> answers.add(index + " " + answer.body() + " " + answer.retryAfter()));
    for (int start = 0; start < text.length; start += chunkBytes) {
      lines.add(ByteBuffer.wrap(text, start, Math.min(chunkBytes, text.length - start)));
    }
    assertThat(answers).containsExactly("1 {\"id\":\"é}\\n\",\"n\":[1.10]} PT0S", "0 {\"code\":\"overloaded\"} PT1S");
  }

  @Test
  void keysAreExactAndEqualByTheirText() {
    assertThat(Key.of(7)).isEqualTo(Key.of("7")).hasSameHashCodeAs(Key.of(7L)).isNotEqualTo(Key.of(8));
    assertThat(Key.from(Json.parse("[18446744073709551615, \"a\"]")).parts()).map(Key::toString)
        .containsExactly("18446744073709551615", "a");
    assertThat(Json.of(Key.of(List.of(Long.MAX_VALUE, LocalDate.of(2030, 3, 1))))).hasToString("[9223372036854775807,\"2030-03-01\"]");
    assertThatIllegalArgumentException().isThrownBy(() -> Key.of(7.0)).withMessageContaining("Double");
  }

  @Test
  void dataKeepsItsNumbersAndTimes() {
    record Price(BigDecimal amount, Instant at) {}

    Price price = new Price(new BigDecimal("10.1000000000000000000100"), Instant.parse("2030-03-01T09:00:00Z"));
    String text = "{\"amount\":10.1000000000000000000100,\"at\":\"2030-03-01T09:00:00Z\"}";
    assertThat(Json.of(price)).hasToString(text);
    assertThat(Json.parse(text.replace("}", ",\"added\":1}")).as(Price.class)).isEqualTo(price);
  }

  @ParameterizedTest
  @CsvSource({"0, 30000, 10000, 29600", "500, 900, 800, 1310", "0, 600000, 10000, 593900"})
  void aLeaseIsRenewedAfterAThirdAndLostBeforeItsEnd(long waited, long expiresIn, long renewAt, long lostAt) {
    assertThat(LeaseTerm.of(0, Duration.ofMillis(waited), Duration.ofMillis(expiresIn)))
        .isEqualTo(new LeaseTerm(renewAt * 1_000_000, lostAt * 1_000_000));
  }
}
