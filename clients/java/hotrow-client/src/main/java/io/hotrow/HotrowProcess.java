package io.hotrow;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;

/** A running {@code hotrow serve --testing}, on a free port. Closing it, or the JVM's exit, stops the program. */
public final class HotrowProcess implements AutoCloseable {
  private static final String LISTENING = "hotrow is listening on ";
  private static final int START_SECONDS = 60;
  private static final int STOP_SECONDS = 10;

  private final Process process;
  private final Thread stopAtExit;
  private final StringBuffer startupOutput = new StringBuffer();
  private final CompletableFuture<String> url = new CompletableFuture<>();

  private HotrowProcess(Process process) {
    this.process = process;
    this.stopAtExit = new Thread(process::destroy);
    Runtime.getRuntime().addShutdownHook(stopAtExit);
    Thread reader = new Thread(this::readOutput, "hotrow-output");
    reader.setDaemon(true);
    reader.start();
  }

  /**
   * Returns once the server is listening. The tables that the config names must exist.
   *
   * @param program the path of hotrow, or null for the variable {@code HOTROW_PROGRAM} and then {@code PATH}
   * @param environment more variables for the program, which its config may name
   * @throws IllegalStateException with the program's output, if it does not start
   */
  public static HotrowProcess start(Path program, Path config, Map<String, String> environment) {
    String command = program == null ? System.getenv().getOrDefault("HOTROW_PROGRAM", "hotrow") : program.toString();
    ProcessBuilder builder = new ProcessBuilder(command, "serve", "--testing", "--listen", "127.0.0.1:0", "--config", config.toString());
    builder.redirectErrorStream(true).environment().putAll(environment);
    HotrowProcess started;
    try {
      started = new HotrowProcess(builder.start());
    } catch (IOException e) {
      throw new IllegalStateException("Could not run " + command + ". Put hotrow on PATH, set HOTROW_PROGRAM to its path,"
          + " or set HOTROW_TEST_URL to a running `hotrow serve --testing`", e);
    }
    try {
      started.url.orTimeout(START_SECONDS, TimeUnit.SECONDS).join();
    } catch (CompletionException e) {
      started.close();
      throw new IllegalStateException(command + " did not start:\n" + started.startupOutput, e.getCause());
    }
    return started;
  }

  public String url() {
    return url.join();
  }

  @Override
  public void close() {
    process.destroy();
    process.onExit().completeOnTimeout(process, STOP_SECONDS, TimeUnit.SECONDS).join().destroyForcibly().onExit().join();
    try {
      Runtime.getRuntime().removeShutdownHook(stopAtExit);
    } catch (IllegalStateException e) {
      // The JVM is already exiting, and another hook has called this method.
    }
  }

  /** Once the server is listening, its log goes to the test's own standard error. */
  private void readOutput() {
    try (BufferedReader output = process.inputReader(UTF_8)) {
      for (String line = output.readLine(); line != null; line = output.readLine()) {
        if (url.isDone()) {
          System.err.println(line);
        } else if (line.startsWith(LISTENING)) {
          url.complete(line.substring(LISTENING.length()).strip());
        } else {
          startupOutput.append(line).append('\n');
        }
      }
      url.completeExceptionally(new IOException("The program has exited"));
    } catch (IOException e) {
      url.completeExceptionally(e);
    }
  }
}
