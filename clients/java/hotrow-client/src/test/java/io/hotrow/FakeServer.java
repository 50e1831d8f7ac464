package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** An HTTP server that passes the handshake, and leaves every other request for the test to answer. */
final class FakeServer implements AutoCloseable {
  /** A request that waits for its response. */
  record Received(HttpExchange exchange, Json body) {
    String path() {
      return exchange.getRequestURI().toString();
    }

    String header(String name) {
      return exchange.getRequestHeaders().getFirst(name);
    }

    List<Json> calls() {
      return body.get("calls").elements();
    }

    void answer(int status, String text) throws IOException {
      head(status);
      write(text);
      exchange.close();
    }

    void head(int status) throws IOException {
      exchange.sendResponseHeaders(status, 0);
      exchange.getResponseBody().flush();
    }

    void line(int index, String text) throws IOException {
      write("{\"index\":" + index + ",\"status\":200,\"body\":" + text + "}\n");
    }

    private void write(String text) throws IOException {
      exchange.getResponseBody().write(text.getBytes(UTF_8));
      exchange.getResponseBody().flush();
    }
  }

  static final String INFO = """
      {"name": "hotrow", "version": "1", "api": 2, "testing": false, "table_prefix": "hotrow_"}""";

  private final HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
  private final BlockingQueue<Received> requests = new LinkedBlockingQueue<>();

  FakeServer() throws IOException {
    server.createContext("/v1/info", exchange -> new Received(exchange, Json.NULL).answer(200, INFO));
    server.createContext("/", exchange ->
        requests.add(new Received(exchange, Http.jsonOrNull(new String(exchange.getRequestBody().readAllBytes(), UTF_8)))));
    server.start();
  }

  Hotrow.Builder client() {
    return Hotrow.builder("http://127.0.0.1:" + server.getAddress().getPort());
  }

  Received next() throws InterruptedException {
    return requests.take();
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
