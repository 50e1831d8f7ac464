package io.hotrow.spring.support;

import java.lang.annotation.Annotation;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.ReflectionUtils.MethodFilter;

/**
 * A bean's method that the starter calls. It is public only for the starter's other packages.
 *
 * @param method as the bean's class declares it
 * @param invocable the one to call on {@code bean}, which may be a proxy
 */
public record HandlerMethod(String beanName, Object bean, Method method, Method invocable) {
  /** Parses each method that has the annotation. The parser throws {@link IllegalArgumentException} for a mistake. */
  public static <A extends Annotation, P> List<P> parseAll(ConfigurableApplicationContext context, Class<A> annotation,
      BiFunction<A, HandlerMethod, P> parser) {
    var parsed = new ArrayList<P>();
    for (String beanName : context.getBeanNamesForType(Object.class, false, false)) {
      for (Method method : annotatedMethods(context, beanName, annotation)) {
        try {
          parsed.add(parser.apply(AnnotatedElementUtils.findMergedAnnotation(method, annotation), of(context, beanName, method)));
        } catch (IllegalArgumentException e) {
          throw new IllegalStateException("Invalid @" + annotation.getSimpleName() + " on " + method + ": " + e.getMessage(), e);
        }
      }
    }
    return parsed;
  }

  /** Throws what the method throws. */
  public void invoke(Object... arguments) throws Exception {
    try {
      invocable.invoke(bean, arguments);
    } catch (InvocationTargetException e) {
      ReflectionUtils.rethrowException(e.getCause());
    }
  }

  private static HandlerMethod of(ConfigurableApplicationContext context, String beanName, Method method) {
    Object bean = context.getBean(beanName);
    if (method.getReturnType() != void.class || AnnotatedElementUtils.hasAnnotation(method, Async.class)
        || AnnotatedElementUtils.hasAnnotation(AopUtils.getTargetClass(bean), Async.class)) {
      throw new IllegalArgumentException("the method must return void and not be @Async, since its work must be done when it returns");
    }
    Method invocable = AopUtils.selectInvocableMethod(method, bean.getClass());
    ReflectionUtils.makeAccessible(invocable);
    return new HandlerMethod(beanName, bean, method, invocable);
  }

  private static Set<Method> annotatedMethods(ConfigurableApplicationContext context, String beanName,
      Class<? extends Annotation> annotation) {
    Class<?> type = AutoProxyUtils.determineTargetClass(context.getBeanFactory(), beanName);
    // Spring's own classes have no handlers, and some have methods whose types are not on the class path.
    if (type == null || ScopedProxyUtils.isScopedTarget(beanName) || type.getName().startsWith("org.springframework.")) {
      return Set.of();
    }
    return MethodIntrospector.selectMethods(type, (MethodFilter) method -> AnnotatedElementUtils.hasAnnotation(method, annotation));
  }
}
