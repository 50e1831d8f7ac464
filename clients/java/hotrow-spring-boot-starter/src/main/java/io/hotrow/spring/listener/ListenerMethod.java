package io.hotrow.spring.listener;

import io.hotrow.Event;
import io.hotrow.EventCursor;
import io.hotrow.EventLog;
import io.hotrow.Hotrow;
import io.hotrow.spring.support.HandlerMethod;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.springframework.context.ApplicationContext;
import org.springframework.core.env.Environment;
import org.springframework.util.ReflectionUtils;

/** A validated {@link HotrowListener}. */
record ListenerMethod(HandlerMethod handler, String consumer, EventLog events, EventCursor cursor, Set<String> types)
    implements EventCursor.Handler {
  static ListenerMethod parse(ApplicationContext context, HotrowListener listener, HandlerMethod handler) {
    if (!List.of(handler.method().getParameterTypes()).equals(List.of(Event.class))) {
      throw new IllegalArgumentException("the method must have one parameter, of the type " + Event.class.getName());
    }
    Environment properties = context.getEnvironment();
    EventLog events = source(listener, context.getBean(Hotrow.class), properties);
    String consumer = listener.consumer().isEmpty()
        ? properties.getProperty("spring.application.name", "application") + "/" + handler.beanName() + "." + handler.method().getName()
        : properties.resolveRequiredPlaceholders(listener.consumer());
    Set<String> types = Arrays.stream(listener.types()).map(properties::resolveRequiredPlaceholders).collect(Collectors.toSet());
    return new ListenerMethod(handler, consumer, events, events.cursor(consumer), types);
  }

  boolean handles(Event event) {
    return types.isEmpty() || types.contains(event.type());
  }

  @Override
  public void handle(Event event) {
    if (handles(event)) {
      ReflectionUtils.invokeMethod(handler.invocable(), handler.bean(), event);
    }
  }

  /** Two listeners with the same name would share a cursor. */
  String name() {
    return consumer + " of " + events.source();
  }

  private static EventLog source(HotrowListener listener, Hotrow hotrow, Environment properties) {
    String pool = properties.resolveRequiredPlaceholders(listener.pool());
    String workflow = properties.resolveRequiredPlaceholders(listener.workflow());
    if (pool.isEmpty() == workflow.isEmpty()) {
      throw new IllegalArgumentException("give either pool or workflow");
    }
    return pool.isEmpty() ? hotrow.workflow(workflow).events() : hotrow.pool(pool).events();
  }
}
