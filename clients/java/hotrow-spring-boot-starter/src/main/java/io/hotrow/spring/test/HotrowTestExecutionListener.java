package io.hotrow.spring.test;

import io.hotrow.Hotrow;
import io.hotrow.spring.job.HotrowJobs;
import io.hotrow.spring.listener.HotrowListeners;
import java.util.stream.Stream;
import org.springframework.context.ApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.test.context.TestContext;
import org.springframework.test.context.TestContextAnnotationUtils;
import org.springframework.test.context.support.AbstractTestExecutionListener;

/**
 * Resets hotrow before each test of a class that has {@link AutoConfigureHotrow}. Listeners and workers run only during a test,
 * because Spring keeps the contexts of earlier test classes open, and theirs would take this test's events and tasks.
 */
final class HotrowTestExecutionListener extends AbstractTestExecutionListener {
  /** Before a test's transaction (4000) and its {@code @Sql} scripts (5000), so that hotrow no longer writes to their rows. */
  @Override
  public int getOrder() {
    return 3900;
  }

  @Override
  public void beforeTestMethod(TestContext test) {
    if (!usesHotrow(test)) {
      return;
    }
    ApplicationContext context = test.getApplicationContext();
    Hotrow hotrow = context.getBean(Hotrow.class);
    if (!hotrow.info().testing()) {
      throw new IllegalStateException(hotrow + " was not started with --testing, so tests cannot reset it");
    }
    consumers(context).forEach(SmartLifecycle::stop);
    hotrow.testing().reset();
    consumers(context).filter(SmartLifecycle::isAutoStartup).forEach(SmartLifecycle::start);
  }

  @Override
  public void afterTestMethod(TestContext test) {
    if (usesHotrow(test) && test.hasApplicationContext()) {
      consumers(test.getApplicationContext()).forEach(SmartLifecycle::stop);
    }
  }

  private static Stream<SmartLifecycle> consumers(ApplicationContext context) {
    return Stream.of(context.getBean(HotrowListeners.class), context.getBean(HotrowJobs.class));
  }

  private static boolean usesHotrow(TestContext test) {
    return TestContextAnnotationUtils.hasAnnotation(test.getTestClass(), AutoConfigureHotrow.class);
  }
}
