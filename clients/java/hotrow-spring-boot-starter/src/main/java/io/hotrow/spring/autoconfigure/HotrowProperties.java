package io.hotrow.spring.autoconfigure;

import java.time.Duration;
import java.util.List;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The settings of the application's client.
 *
 * @param urls URL of each hotrow instance.
 * @param apiKey API key of the server, if it has one.
 * @param deadline How long a call may take, with all its retries.
 * @param deadlineInTransaction How long hotrow may wait for a locked row, for a write that is made inside a transaction.
 * @param batching Whether concurrent calls share a request.
 * @param listeners Settings of the methods with HotrowListener.
 * @param jobs Settings of the methods with HotrowJob.
 */
@ConfigurationProperties("hotrow")
public record HotrowProperties(
    @DefaultValue("http://127.0.0.1:7411") List<String> urls,
    String apiKey,
    @DefaultValue("30s") Duration deadline,
    @DefaultValue("2s") Duration deadlineInTransaction,
    @DefaultValue("true") boolean batching,
    @DefaultValue Listeners listeners,
    @DefaultValue Jobs jobs) {

  /**
   * The settings of the listeners.
   *
   * @param autoStartup Whether listeners start with the application.
   */
  public record Listeners(@DefaultValue("true") boolean autoStartup) {}

  /**
   * The settings of the workers.
   *
   * @param autoStartup Whether workers start with the application.
   */
  public record Jobs(@DefaultValue("true") boolean autoStartup) {}

  /** Leaves out the API key. */
  @Override
  public String toString() {
    return "HotrowProperties" + urls;
  }
}
