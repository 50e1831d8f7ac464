package io.hotrow.spring.listener;

import io.hotrow.Event;
import io.hotrow.EventCursor;
import io.hotrow.EventLog;
import io.hotrow.Hotrow;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.springframework.aop.support.AopUtils;
import org.springframework.context.ApplicationContext;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.env.Environment;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ReflectionUtils;

/** A validated {@link HotrowListener}. {@code method} is the one to call on {@code bean}, which may be a proxy. */
record ListenerMethod(Object bean, Method method, String consumer, EventLog events, EventCursor cursor, Set<String> types)
    implements EventCursor.Handler {
  static ListenerMethod parse(ApplicationContext context, String beanName, Method method) {
    HotrowListener listener = AnnotatedElementUtils.findMergedAnnotation(method, HotrowListener.class);
    Environment properties = context.getEnvironment();
    Hotrow hotrow = context.getBean(Hotrow.class);
    try {
      if (!List.of(method.getParameterTypes()).equals(List.of(Event.class))) {
        throw new IllegalArgumentException("the method must have one parameter, of the type " + Event.class.getName());
      }
      if (method.getReturnType() != void.class || AnnotatedElementUtils.hasAnnotation(method, Async.class)
          || AnnotatedElementUtils.hasAnnotation(method.getDeclaringClass(), Async.class)) {
        throw new IllegalArgumentException("the method must return void and not be @Async, since its work must be done when it returns");
      }
      EventLog events = source(listener, hotrow, properties);
      String consumer = listener.consumer().isEmpty()
          ? properties.getProperty("spring.application.name", "application") + "/" + beanName + "." + method.getName()
          : properties.resolveRequiredPlaceholders(listener.consumer());
      Set<String> types = Arrays.stream(listener.types()).map(properties::resolveRequiredPlaceholders).collect(Collectors.toSet());
      Object bean = context.getBean(beanName);
      Method invocable = AopUtils.selectInvocableMethod(method, bean.getClass());
      ReflectionUtils.makeAccessible(invocable);
      return new ListenerMethod(bean, invocable, consumer, events, events.cursor(consumer), types);
    } catch (IllegalArgumentException e) {
      throw new IllegalStateException("Invalid @HotrowListener on " + method + ": " + e.getMessage(), e);
    }
  }

  boolean handles(Event event) {
    return types.isEmpty() || types.contains(event.type());
  }

  @Override
  public void handle(Event event) {
    if (handles(event)) {
      ReflectionUtils.invokeMethod(method, bean, event);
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
