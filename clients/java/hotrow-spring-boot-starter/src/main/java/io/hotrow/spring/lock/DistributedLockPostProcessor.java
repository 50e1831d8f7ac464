package io.hotrow.spring.lock;

import io.hotrow.spring.support.ProxiedMethods;
import java.util.List;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.Advisor;
import org.springframework.aop.Pointcut;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.autoproxy.AbstractBeanFactoryAwareAdvisingPostProcessor;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.core.Ordered;
import org.springframework.core.env.PropertyResolver;
import org.springframework.transaction.interceptor.TransactionInterceptor;

/**
 * Applies {@link DistributedLock} with two advisors, one on each side of the bean's transaction advisor. The outer one
 * acquires the lock, and the inner one ties it to the transaction. They are placed by position, so no {@code order}
 * setting can put them on the wrong side.
 */
public final class DistributedLockPostProcessor extends AbstractBeanFactoryAwareAdvisingPostProcessor {
  private static final Pointcut ANNOTATED = new AnnotationMatchingPointcut(null, DistributedLock.class, true);
  private static final String CALL = LockedCall.class.getName();

  private final Supplier<ThreadLocks> locks;
  private final ProxiedMethods<DistributedLock, LockedMethod> methods;
  private final Advisor outer = new DefaultPointcutAdvisor(ANNOTATED, (MethodInterceptor) this::runUnderLock);

  /** {@code locks} is first called when a method is, because post-processors are made before other beans. */
  public DistributedLockPostProcessor(Supplier<ThreadLocks> locks, PropertyResolver properties) {
    this.locks = locks;
    this.methods = new ProxiedMethods<>(DistributedLock.class, (lock, method) -> LockedMethod.parse(lock, method, properties));
    this.advisor = new DefaultPointcutAdvisor(ANNOTATED, (MethodInterceptor) DistributedLockPostProcessor::joinTransaction);
    setProxyTargetClass(true);
    // @Async and @Scheduled come later, so they call the proxy that has the lock.
    setOrder(Ordered.LOWEST_PRECEDENCE - 10);
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String beanName) {
    Object result = super.postProcessAfterInitialization(bean, beanName);
    if (result instanceof Advised proxy && proxy.indexOf(advisor) >= 0 && proxy.indexOf(outer) < 0) {
      methods.validate(bean);
      proxy.addAdvisor(outerPosition(proxy.getAdvisors()), outer);
    }
    return result;
  }

  /**
   * The place in a proxy just outside its lock and its transaction, or else its end. Advisors that come earlier stay outside, so a
   * call that Spring Security refuses never reaches hotrow.
   */
  public static int outerPosition(Advisor[] advisors) {
    int position = 0;
    while (position < advisors.length && !isLockOrTransaction(advisors[position])) {
      position++;
    }
    return position;
  }

  private static boolean isLockOrTransaction(Advisor advisor) {
    return advisor instanceof PointcutAdvisor pointed && pointed.getPointcut() == ANNOTATED
        || advisor.getAdvice() instanceof TransactionInterceptor;
  }

  private Object runUnderLock(MethodInvocation invocation) throws Throwable {
    LockedMethod method = methods.of(invocation);
    List<String> names = method.names(invocation.getArguments());
    try (LockedCall call = new LockedCall(locks.get().enter(names, method.options()), method.fenced())) {
      ((ProxyMethodInvocation) invocation).setUserAttribute(CALL, call);
      return invocation.proceed();
    }
  }

  private static Object joinTransaction(MethodInvocation invocation) throws Throwable {
    ((LockedCall) ((ProxyMethodInvocation) invocation).getUserAttribute(CALL)).joinTransaction();
    return invocation.proceed();
  }
}
