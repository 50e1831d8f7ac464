package io.hotrow;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigInteger;
import java.time.LocalDate;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;

/** The key of a row. Keys are equal if their text is, so {@code 7} equals {@code "7"}, as it does in an integer column. */
public final class Key {
  /** A Long, a BigInteger, a String, or a list of those. */
  private final Object value;

  private Key(Object value) {
    this.value = value;
  }

  /** Takes an integer, a string, a {@link UUID}, a {@link LocalDate}, a {@code Key}, or a list for a composite key. */
  public static Key of(Object key) {
    if (key instanceof Key same) {
      return same;
    }
    return new Key(key instanceof List<?> parts ? parts.stream().map(Key::part).toList() : part(key));
  }

  /** The key as a {@code long}, or {@link NumberFormatException} if it is not one. */
  public long asLong() {
    return Long.parseLong(toString());
  }

  /** The parts of a composite key. Any other key is its own only part. */
  public List<Key> parts() {
    return value instanceof List<?> parts ? parts.stream().map(Key::new).toList() : List.of(this);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Key && toString().equals(other.toString());
  }

  @Override
  public int hashCode() {
    return toString().hashCode();
  }

  /** The key's text. That of a composite key is a JSON array. */
  @Override
  public String toString() {
    return value instanceof List ? Json.of(value).toString() : value.toString();
  }

  @JsonValue
  Object value() {
    return value;
  }

  static Key from(Json json) {
    JsonNode node = json.node();
    if (node.isArray()) {
      return of(json.elements().stream().map(part -> from(part).value).toList());
    }
    return of(node.isIntegralNumber() ? node.numberValue() : node.asText());
  }

  /** Puts each row's value under the caller's own key object. A key without a row is left out. */
  static <K, V> Map<K, V> match(List<K> keys, Json rows, Function<Json, V> read) {
    Map<Key, Json> byKey = new HashMap<>();
    rows.elements().forEach(row -> byKey.put(row.key("key"), row));
    Map<K, V> values = new LinkedHashMap<>();
    for (K key : keys) {
      Json row = byKey.get(of(key));
      if (row != null) {
        values.put(key, read.apply(row));
      }
    }
    return Collections.unmodifiableMap(values);
  }

  private static Object part(Object part) {
    requireNonNull(part, "key");
    if (part instanceof Long || part instanceof Integer || part instanceof Short || part instanceof Byte) {
      return ((Number) part).longValue();
    }
    if (part instanceof String || part instanceof BigInteger) {
      return part;
    }
    if (part instanceof UUID || part instanceof LocalDate) {
      return part.toString();
    }
    throw new IllegalArgumentException(
        "A key is an integer, a string, a UUID, a LocalDate or a list of those, and not a " + part.getClass().getName());
  }
}
