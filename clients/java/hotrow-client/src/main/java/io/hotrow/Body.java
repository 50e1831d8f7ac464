package io.hotrow;

import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.core.JsonGenerator;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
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

  byte[] bytes() {
    ByteArrayOutputStream out = new ByteArrayOutputStream(128);
    try (JsonGenerator generator = Json.FACTORY.createGenerator(out)) {
      write(this, generator);
    } catch (IOException e) {
      throw new IllegalArgumentException("The request cannot be written as JSON: " + e.getMessage(), e);
    }
    return out.toByteArray();
  }

  /** The values that most requests have are written directly, which costs less than Jackson's search for a serializer. */
  private static void write(Object value, JsonGenerator out) throws IOException {
    if (value instanceof String text) {
      out.writeString(text);
    } else if (value instanceof Long number) {
      out.writeNumber(number);
    } else if (value instanceof Key key) {
      write(key.value(), out);
    } else if (value instanceof Item item) {
      write(item.body(), out);
    } else if (value instanceof Body body) {
      out.writeStartObject();
      for (Map.Entry<String, Object> field : body.fields.entrySet()) {
        out.writeFieldName(field.getKey());
        write(field.getValue(), out);
      }
      out.writeEndObject();
    } else if (value instanceof List<?> elements) {
      out.writeStartArray();
      for (Object element : elements) {
        write(element, out);
      }
      out.writeEndArray();
    } else {
      out.writeObject(value);
    }
  }
}
