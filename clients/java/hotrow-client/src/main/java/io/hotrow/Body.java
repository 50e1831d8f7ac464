package io.hotrow;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.LinkedHashMap;
import java.util.Map;

/** A JSON object of a request. */
final class Body {
  private final Map<String, Object> fields = new LinkedHashMap<>();

  /** Sets the field, unless the value is null. */
  Body with(String field, Object value) {
    if (value != null) {
      fields.put(field, value);
    }
    return this;
  }

  @JsonValue
  Map<String, Object> fields() {
    return fields;
  }
}
