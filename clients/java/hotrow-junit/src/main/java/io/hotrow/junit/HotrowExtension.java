package io.hotrow.junit;

import static java.util.Objects.requireNonNull;

import io.hotrow.Hotrow;
import io.hotrow.HotrowProcess;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives tests a hotrow that is reset before each test, and whose time they can move on.
 *
 * <pre>
 * &#64;RegisterExtension
 * static final HotrowExtension SERVER = HotrowExtension.serving(Path.of("hotrow.toml"));
 * </pre>
 *
 * <p>The server starts at its first use, which is after the {@code BeforeAll} methods unless they use it. So those methods
 * can create the tables. It stops after the class, or after each test if the field is not static. A test may take a
 * {@link Hotrow} as a parameter. Tests that share a server must not run in parallel.
 */
public final class HotrowExtension
    implements BeforeAllCallback, BeforeEachCallback, AfterEachCallback, AfterAllCallback, ParameterResolver {
  private final Path config;
  private final Map<String, String> environment = new HashMap<>();
  private final String runningUrl;
  private Path program;
  private String apiKey;

  private HotrowProcess process;
  private Hotrow client;
  /** More than one inside a nested class. */
  private int openClasses;

  private HotrowExtension(Path config, String runningUrl) {
    this.config = config;
    this.runningUrl = runningUrl;
  }

  /** Starts hotrow with this config, unless the variable {@code HOTROW_TEST_URL} names a server that runs. */
  public static HotrowExtension serving(Path config) {
    return new HotrowExtension(requireNonNull(config, "config"), System.getenv("HOTROW_TEST_URL"));
  }

  /** Uses a {@code hotrow serve --testing} that runs, and leaves it running. */
  public static HotrowExtension at(String url) {
    return new HotrowExtension(null, requireNonNull(url, "url"));
  }

  /** Starts this program. By default it is the variable {@code HOTROW_PROGRAM}, or else {@code hotrow} on the path. */
  public HotrowExtension program(Path path) {
    program = path;
    return this;
  }

  /** Sets a variable for the program, such as one that the config's database URL names. */
  public HotrowExtension environment(String name, String value) {
    environment.put(name, value);
    return this;
  }

  /** The key for the extension's client, if the config has one. */
  public HotrowExtension apiKey(String key) {
    apiKey = key;
    return this;
  }

  /** The server's URL, for the application's own client. */
  public synchronized String url() {
    if (runningUrl != null && !runningUrl.isEmpty()) {
      return runningUrl;
    }
    if (process == null) {
      process = HotrowProcess.start(program, config, environment);
    }
    return process.url();
  }

  public synchronized Hotrow client() {
    if (client == null) {
      client = Hotrow.builder(url()).apiKey(apiKey).build();
    }
    return client;
  }

  /** Moves hotrow's time on, and returns when the holds and jobs that fell due are done. Leases and SQL's clock do not move. */
  public void advance(Duration time) {
    client().testing().advance(time);
  }

  @Override
  public synchronized void beforeAll(ExtensionContext context) {
    openClasses++;
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    if (!client().info().testing()) {
      throw new IllegalStateException("The hotrow at " + url() + " was not started with --testing, so tests cannot reset it");
    }
    client().testing().reset();
  }

  @Override
  public void afterEach(ExtensionContext context) {
    stopIfUnused();
  }

  @Override
  public synchronized void afterAll(ExtensionContext context) {
    openClasses--;
    stopIfUnused();
  }

  /** An annotated parameter, such as one with Spring's {@code Autowired}, is left to the extension that knows the annotation. */
  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    return parameter.getParameter().getType() == Hotrow.class && parameter.getParameter().getAnnotations().length == 0;
  }

  @Override
  public Hotrow resolveParameter(ParameterContext parameter, ExtensionContext context) {
    return client();
  }

  private synchronized void stopIfUnused() {
    if (openClasses > 0) {
      return;
    }
    if (client != null) {
      client.close();
      client = null;
    }
    if (process != null) {
      process.close();
      process = null;
    }
  }
}
