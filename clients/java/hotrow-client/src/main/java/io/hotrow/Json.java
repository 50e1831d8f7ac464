package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;

/** An immutable JSON value, such as the {@code data} of an order. Its numbers are exact. */
public final class Json {
  static final Json NULL = new Json(null, NullNode.getInstance());

  private static final ObjectMapper MAPPER = JsonMapper.builder()
      .addModule(new JavaTimeModule())
      .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS, DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
      .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
      .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
      .disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS)
      .build();

  static final JsonFactory FACTORY = MAPPER.getFactory();

  /** The text of an object that is parsed at its first use, or null. */
  private final byte[] text;
  private volatile JsonNode node;

  private Json(byte[] text, JsonNode node) {
    this.text = text;
    this.node = node;
  }

  /** Converts a map, a list, a record, a bean or a scalar. Jackson's annotations apply. */
  public static Json of(Object value) {
    return value instanceof Json json ? json : wrap(MAPPER.valueToTree(value));
  }

  /** Reads JSON text, or throws {@link IllegalArgumentException}. */
  public static Json parse(String text) {
    try {
      return wrap(MAPPER.readValue(text, JsonNode.class));
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException("The text is not JSON: " + e.getOriginalMessage(), e);
    }
  }

  /** The value of an object's field. It is JSON's null if there is no such field. */
  public Json get(String field) {
    return wrap(node().get(field));
  }

  /** The elements of an array. Any other value has none. */
  public List<Json> elements() {
    return map(Function.identity());
  }

  public boolean isNull() {
    return node().isNull();
  }

  /** Converts to a record, a bean, a map or a scalar, and ignores the fields that the type lacks. JSON's null gives null. */
  public <T> T as(Class<T> type) {
    return MAPPER.convertValue(node(), type);
  }

  /** As {@link #as(Class)}, for a generic type. */
  public Object as(Type type) {
    return MAPPER.convertValue(node(), MAPPER.constructType(type));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Json json && node().equals(json.node());
  }

  @Override
  public int hashCode() {
    return node().hashCode();
  }

  /** The JSON text. */
  @Override
  public String toString() {
    return node().toString();
  }

  @JsonValue
  JsonNode node() {
    if (node == null) {
      node = parse(new String(text, UTF_8)).node;
    }
    return node;
  }

  /** {@code text} must be a valid JSON object. */
  static Json unparsedObject(byte[] text) {
    return new Json(text, null);
  }

  boolean isObject() {
    return text != null || node.isObject();
  }

  // These read the fields of an answer. An absent field gives null, 0, false or an empty list.

  String text(String field) {
    return node().path(field).textValue();
  }

  long integer(String field) {
    return node().path(field).asLong();
  }

  boolean flag(String field) {
    return node().path(field).booleanValue();
  }

  BigDecimal decimal(String field) {
    return optional(field, value -> value.node().decimalValue());
  }

  Instant time(String field) {
    return optional(field, value -> Instant.parse(value.node().asText()));
  }

  Duration millis(String field) {
    return optional(field, value -> Duration.ofMillis(value.node().asLong()));
  }

  Key key(String field) {
    return optional(field, Key::from);
  }

  <T> T optional(String field, Function<Json, T> read) {
    Json value = get(field);
    return value.isNull() ? null : read.apply(value);
  }

  <T> List<T> list(String field, Function<Json, T> read) {
    return get(field).map(read);
  }

  private <T> List<T> map(Function<Json, T> read) {
    if (!node().isArray()) {
      return List.of();
    }
    List<T> values = new ArrayList<>(node().size());
    for (JsonNode element : node()) {
      values.add(read.apply(wrap(element)));
    }
    return Collections.unmodifiableList(values);
  }

  private static Json wrap(JsonNode node) {
    return node == null ? NULL : new Json(null, node);
  }
}
