package io.hotrow.spring.job;

import io.hotrow.Hotrow;
import io.hotrow.Json;
import io.hotrow.Task;
import io.hotrow.Worker;
import io.hotrow.spring.support.HandlerMethod;
import java.lang.reflect.Type;
import java.util.List;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.GenericTypeResolver;
import org.springframework.core.ResolvableType;
import org.springframework.core.env.PropertyResolver;

/** A validated {@link HotrowJob}. {@code payloadType} is null if the method has no parameter. */
record JobMethod(HandlerMethod handler, String job, int concurrency, Type payloadType) {
  static JobMethod parse(HotrowJob annotation, HandlerMethod handler, PropertyResolver properties) {
    String concurrency = properties.resolveRequiredPlaceholders(annotation.concurrency());
    if (!concurrency.matches("[1-9]\\d{0,2}|1000")) {
      throw new IllegalArgumentException("concurrency must be from 1 to 1000, but is " + concurrency);
    }
    String job = properties.resolveRequiredPlaceholders(annotation.value());
    return new JobMethod(handler, job, Integer.parseInt(concurrency), payloadType(handler));
  }

  Worker start(Hotrow hotrow) {
    if (payloadType == null) {
      return hotrow.job(job).work(concurrency, payload -> payload, task -> handler.invoke());
    }
    return hotrow.job(job).work(concurrency, payload -> payloadType == Json.class ? payload : payload.as(payloadType), handler::invoke);
  }

  private static Type payloadType(HandlerMethod handler) {
    List<Class<?>> parameters = List.of(handler.method().getParameterTypes());
    if (parameters.isEmpty()) {
      return null;
    }
    if (!parameters.equals(List.of(Task.class))) {
      throw new IllegalArgumentException("the method must have no parameter, or one of the type " + Task.class.getName());
    }
    Type task = GenericTypeResolver.resolveType(handler.method().getGenericParameterTypes()[0], AopUtils.getTargetClass(handler.bean()));
    ResolvableType payload = ResolvableType.forType(task).getGeneric(0);
    return payload.resolve() == null ? Object.class : payload.getType();
  }
}
