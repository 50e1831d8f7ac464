package io.hotrow;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.ObjIntConsumer;

/** Cuts the response to a batch into answers. A body is only validated here, and is parsed if its caller reads it. */
final class BatchLines {
  /** A line has no headers. This is the {@code Retry-After} that hotrow gives with the status 503. */
  private static final Duration RETRY_AFTER = Duration.ofSeconds(1);

  private final ObjIntConsumer<Outcome.Answer> onAnswer;
  /** The start of a line whose end has yet to come. */
  private byte[] pending = new byte[0];

  /** {@code onAnswer} gets each answer with its call's index. */
  BatchLines(ObjIntConsumer<Outcome.Answer> onAnswer) {
    this.onAnswer = onAnswer;
  }

  void add(ByteBuffer chunk) {
    byte[] text = Arrays.copyOf(pending, pending.length + chunk.remaining());
    chunk.get(text, pending.length, chunk.remaining());
    int start = 0;
    for (int end = pending.length; end < text.length; end++) {
      if (text[end] == '\n') {
        read(text, start, end);
        start = end + 1;
      }
    }
    pending = start == 0 ? text : Arrays.copyOfRange(text, start, text.length);
  }

  /** A line that cannot be read answers no call, so its call ends with the stream. */
  private void read(byte[] text, int start, int end) {
    int index = -1;
    int status = 0;
    Json body = Json.NULL;
    try (JsonParser parser = Json.FACTORY.createParser(text, start, end - start)) {
      parser.nextToken();
      for (String field = parser.nextFieldName(); field != null; field = parser.nextFieldName()) {
        JsonToken value = parser.nextToken();
        if (field.equals("index")) {
          index = parser.getIntValue();
        } else if (field.equals("status")) {
          status = parser.getIntValue();
        } else if (field.equals("body") && value == JsonToken.START_OBJECT) {
          int from = start + (int) parser.currentTokenLocation().getByteOffset();
          int to = start + (int) parser.skipChildren().currentLocation().getByteOffset();
          body = Json.unparsedObject(Arrays.copyOfRange(text, from, to));
        } else {
          parser.skipChildren();
        }
      }
    } catch (IOException e) {
      return;
    }
    if (index >= 0) {
      onAnswer.accept(new Outcome.Answer(status, body, status == 503 ? RETRY_AFTER : Duration.ZERO), index);
    }
  }
}
