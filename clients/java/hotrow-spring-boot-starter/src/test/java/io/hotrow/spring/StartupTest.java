package io.hotrow.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.hotrow.Event;
import io.hotrow.Hotrow;
import io.hotrow.spring.autoconfigure.HotrowAutoConfiguration;
import io.hotrow.spring.autoconfigure.HotrowProperties;
import io.hotrow.spring.job.HotrowJob;
import io.hotrow.spring.limit.RateLimited;
import io.hotrow.spring.listener.HotrowListener;
import io.hotrow.spring.lock.DistributedLock;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.scheduling.annotation.Async;
import reactor.core.publisher.Mono;

/** What the starter decides before its first call. No test here connects to anything. */
class StartupTest {
  static class MisspeltKey {
    @DistributedLock(key = "'order:' + #orderId")
    void edit(long id) {}
  }

  static class BrokenKey {
    @DistributedLock(key = "order:#id")
    void edit(long id) {}
  }

  static class BadWait {
    @DistributedLock(key = "'a'", waitTime = "soon")
    void edit() {}
  }

  static class PrivateLock {
    @DistributedLock(key = "'a'")
    private void edit() {}
  }

  static class ReactiveLock {
    @DistributedLock(key = "'a'")
    Mono<String> edit() {
      return Mono.empty();
    }
  }

  static class SharedFence {
    @DistributedLock(key = "'a'", shared = true, fenced = true)
    void edit() {}
  }

  static class SeveralSemaphores {
    @DistributedLock(key = {"'a'", "'b'"}, permits = 2)
    void edit() {}
  }

  static class FencedSemaphore {
    @DistributedLock(key = "'a'", permits = 2, fenced = true)
    void edit() {}
  }

  static class MisspeltLimitKey {
    @RateLimited(value = "checkout", key = "#usr")
    void buy(String user) {}
  }

  static class PayloadAsParameter {
    @HotrowJob("remind")
    void remind(String payload) {}
  }

  static class NoConcurrency {
    @HotrowJob(value = "remind", concurrency = "0")
    void remind() {}
  }

  static class OneJob {
    @HotrowJob("remind")
    void first() {}

    @HotrowJob("remind")
    void second() {}
  }

  static class NoSource {
    @HotrowListener
    void on(Event event) {}
  }

  static class WrongParameter {
    @HotrowListener(pool = "products")
    void on(String event) {}
  }

  static class AsyncListener {
    @Async
    @HotrowListener(pool = "products")
    void on(Event event) {}
  }

  static class ReactiveListener {
    @HotrowListener(pool = "products")
    Mono<Void> on(Event event) {
      return Mono.empty();
    }
  }

  static class OneCursor {
    @HotrowListener(pool = "products", consumer = "mail")
    void first(Event event) {}

    @HotrowListener(pool = "products", consumer = "mail")
    void second(Event event) {}
  }

  private final ApplicationContextRunner runner =
      new ApplicationContextRunner().withConfiguration(AutoConfigurations.of(HotrowAutoConfiguration.class));

  static Stream<Arguments> mistakes() {
    return Stream.of(
        arguments(MisspeltKey.class, "the key has #orderId, but the parameters are [#id,"),
        arguments(BrokenKey.class, "Invalid @DistributedLock on void io.hotrow.spring.StartupTest$BrokenKey.edit(long)"),
        arguments(BadWait.class, "'soon' is not a valid duration"),
        arguments(PrivateLock.class, "cannot intercept a private"),
        arguments(ReactiveLock.class, "reactive method"),
        arguments(SharedFence.class, "a shared lock cannot be fenced"),
        arguments(SeveralSemaphores.class, "a lock with permits has one key"),
        arguments(FencedSemaphore.class, "nor can one with permits"),
        arguments(MisspeltLimitKey.class, "Invalid @RateLimited"),
        arguments(PayloadAsParameter.class, "one of the type io.hotrow.Task"),
        arguments(NoConcurrency.class, "concurrency must be from 1 to 1000"),
        arguments(OneJob.class, "Two methods handle the job remind"),
        arguments(NoSource.class, "give either pool or workflow"),
        arguments(WrongParameter.class, "one parameter, of the type io.hotrow.Event"),
        arguments(AsyncListener.class, "not be @Async"),
        arguments(ReactiveListener.class, "must return void"),
        arguments(OneCursor.class, "Two listeners are mail of stock/products"));
  }

  @ParameterizedTest
  @MethodSource("mistakes")
  void aWrongAnnotationStopsTheStart(Class<?> bean, String message) {
    runner.withBean(bean).run(application -> assertThat(application).getFailure().hasMessageContaining(message));
  }

  @Test
  void theClientNeedsNoDatabaseAndNoSettings() {
    runner.run(application -> assertThat(application.getBean(Hotrow.class)).hasToString("Hotrow[http://127.0.0.1:7411]"));
  }

  @Test
  void propertiesNameTheInstancesAndHideTheKey() {
    runner.withPropertyValues("hotrow.urls=http://a.invalid,http://b.invalid", "hotrow.api-key=a-long-secret").run(application -> {
      assertThat(application.getBean(Hotrow.class)).hasToString("Hotrow[http://a.invalid, http://b.invalid]");
      assertThat(application.getBean(HotrowProperties.class).toString()).doesNotContain("secret");
    });
  }
}
