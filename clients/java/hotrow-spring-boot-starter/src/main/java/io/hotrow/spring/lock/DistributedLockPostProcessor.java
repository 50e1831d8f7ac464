package io.hotrow.spring.lock;

import java.lang.reflect.Method;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.Advisor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.autoproxy.AbstractBeanFactoryAwareAdvisingPostProcessor;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.env.PropertyResolver;
import org.springframework.transaction.interceptor.TransactionInterceptor;
import org.springframework.util.ReflectionUtils;

/**
 * Applies {@link DistributedLock} with two advisors, one on each side of the bean's transaction advisor. The outer one
 * acquires the lock, and the inner one ties it to the transaction. They are placed by position, so no {@code order}
 * setting can put them on the wrong side.
 */
public final class DistributedLockPostProcessor extends AbstractBeanFactoryAwareAdvisingPostProcessor {
  private static final Pointcut ANNOTATED = new AnnotationMatchingPointcut(null, DistributedLock.class, true);
  private static final String CALL = LockedCall.class.getName();

  private final Supplier<ThreadLocks> locks;
  private final PropertyResolver properties;
  private final Map<Method, LockedMethod> methods = new ConcurrentHashMap<>();
  private final Advisor outer = new DefaultPointcutAdvisor(ANNOTATED, (MethodInterceptor) this::runUnderLock);

  /** {@code locks} is first called when a method is, because post-processors are made before other beans. */
  public DistributedLockPostProcessor(Supplier<ThreadLocks> locks, PropertyResolver properties) {
    this.locks = locks;
    this.properties = properties;
    this.advisor = new DefaultPointcutAdvisor(ANNOTATED, (MethodInterceptor) DistributedLockPostProcessor::joinTransaction);
    setProxyTargetClass(true);
    // @Async and @Scheduled come later, so they call the proxy that has the lock.
    setOrder(Ordered.LOWEST_PRECEDENCE - 10);
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String beanName) {
    Object result = super.postProcessAfterInitialization(bean, beanName);
    if (result instanceof Advised proxy && proxy.indexOf(advisor) >= 0 && proxy.indexOf(outer) < 0) {
      validate(AopUtils.getTargetClass(bean));
      proxy.addAdvisor(outerPosition(proxy.getAdvisors()), outer);
    }
    return result;
  }

  private void validate(Class<?> type) {
    ReflectionUtils.doWithMethods(
        type, this::parsed, method -> AnnotatedElementUtils.hasAnnotation(method, DistributedLock.class));
  }

  private int outerPosition(Advisor[] advisors) {
    int position = 0;
    while (advisors[position] != advisor && !(advisors[position].getAdvice() instanceof TransactionInterceptor)) {
      position++;
    }
    return position;
  }

  private Object runUnderLock(MethodInvocation invocation) throws Throwable {
    Class<?> type = AopUtils.getTargetClass(invocation.getThis());
    LockedMethod method = parsed(AopUtils.getMostSpecificMethod(invocation.getMethod(), type));
    String name = method.key().nameFor(invocation.getArguments());
    try (LockedCall call = new LockedCall(locks.get().enter(name, method.options()), method.fenced())) {
      ((ProxyMethodInvocation) invocation).setUserAttribute(CALL, call);
      return invocation.proceed();
    }
  }

  private static Object joinTransaction(MethodInvocation invocation) throws Throwable {
    ((LockedCall) ((ProxyMethodInvocation) invocation).getUserAttribute(CALL)).joinTransaction();
    return invocation.proceed();
  }

  private LockedMethod parsed(Method method) {
    return methods.computeIfAbsent(method, unparsed -> LockedMethod.parse(unparsed, properties));
  }
}
