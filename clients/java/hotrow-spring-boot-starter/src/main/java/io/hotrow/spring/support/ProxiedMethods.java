package io.hotrow.spring.support;

import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.support.AopUtils;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.expression.ExpressionException;
import org.springframework.util.ReflectionUtils;

/**
 * Validates and parses, once each, the methods on which a proxy applies an annotation. It is public only for the starter's other
 * packages.
 *
 * @param <A> the annotation
 * @param <P> what the proxy needs of it
 */
public final class ProxiedMethods<A extends Annotation, P> {
  private static final int NOT_PROXIED = Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL;

  private final Class<A> annotation;
  private final BiFunction<A, Method, P> parser;
  private final Map<Method, P> parsed = new ConcurrentHashMap<>();

  /** The parser throws {@link IllegalArgumentException} for a mistake. */
  public ProxiedMethods(Class<A> annotation, BiFunction<A, Method, P> parser) {
    this.annotation = annotation;
    this.parser = parser;
  }

  /** Throws if an annotated method of the bean has a mistake. */
  public void validate(Object bean) {
    ReflectionUtils.doWithMethods(AopUtils.getTargetClass(bean), method -> parsed.computeIfAbsent(method, this::parse),
        method -> AnnotatedElementUtils.hasAnnotation(method, annotation));
  }

  public P of(MethodInvocation invocation) {
    Method method = AopUtils.getMostSpecificMethod(invocation.getMethod(), AopUtils.getTargetClass(invocation.getThis()));
    return parsed.computeIfAbsent(method, this::parse);
  }

  private P parse(Method method) {
    try {
      checkSignature(method);
      return parser.apply(AnnotatedElementUtils.findMergedAnnotation(method, annotation), method);
    } catch (IllegalArgumentException | ExpressionException e) {
      throw new IllegalStateException("Invalid @" + annotation.getSimpleName() + " on " + method + ": " + e.getMessage(), e);
    }
  }

  private static void checkSignature(Method method) {
    if ((method.getModifiers() & NOT_PROXIED) != 0) {
      throw new IllegalArgumentException("a proxy cannot intercept a private, static or final method");
    }
    ReactiveAdapter reactive = ReactiveAdapterRegistry.getSharedInstance().getAdapter(method.getReturnType());
    if (reactive != null && reactive.getDescriptor().isDeferred()) {
      throw new IllegalArgumentException("a reactive method's work starts after it has returned, where the annotation cannot cover it");
    }
  }
}
