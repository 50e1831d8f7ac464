package io.hotrow.spring.limit;

import io.hotrow.Hotrow;
import io.hotrow.RateLimit;
import io.hotrow.spring.lock.DistributedLockPostProcessor;
import io.hotrow.spring.support.KeyExpression;
import io.hotrow.spring.support.ProxiedMethods;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.autoproxy.AbstractBeanFactoryAwareAdvisingPostProcessor;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.core.Ordered;
import org.springframework.core.env.PropertyResolver;

/** Applies {@link RateLimited} with an advisor that is just outside the bean's lock and transaction. */
public final class RateLimitedPostProcessor extends AbstractBeanFactoryAwareAdvisingPostProcessor {
  private record LimitedMethod(String limit, KeyExpression key, int cost) {
    LimitedMethod {
      if (cost < 1) {
        throw new IllegalArgumentException("cost must be at least 1");
      }
    }
  }

  private final Supplier<Hotrow> hotrow;
  private final ProxiedMethods<RateLimited, LimitedMethod> methods;

  /** {@code hotrow} is first called when a method is, because post-processors are made before other beans. */
  public RateLimitedPostProcessor(Supplier<Hotrow> hotrow, PropertyResolver properties) {
    this.hotrow = hotrow;
    this.methods = new ProxiedMethods<>(RateLimited.class, (limited, method) -> new LimitedMethod(
        properties.resolveRequiredPlaceholders(limited.value()), new KeyExpression(limited.key(), method), limited.cost()));
    this.advisor = new DefaultPointcutAdvisor(new AnnotationMatchingPointcut(null, RateLimited.class, true), (MethodInterceptor) this::run);
    setProxyTargetClass(true);
    // The lock's advisors are then in place, and those of @Async and @Scheduled are not.
    setOrder(Ordered.LOWEST_PRECEDENCE - 9);
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String beanName) {
    Object result = super.postProcessAfterInitialization(bean, beanName);
    if (result instanceof Advised proxy && proxy.indexOf(advisor) >= 0) {
      methods.validate(bean);
      proxy.removeAdvisor(advisor);
      proxy.addAdvisor(DistributedLockPostProcessor.outerPosition(proxy.getAdvisors()), advisor);
    }
    return result;
  }

  private Object run(MethodInvocation invocation) throws Throwable {
    LimitedMethod method = methods.of(invocation);
    RateLimit.Decision decision = hotrow.get().limit(method.limit()).take(method.key().key(invocation.getArguments()), method.cost());
    if (!decision.allowed()) {
      throw new RateLimitedException(method.limit(), decision.retryAfter());
    }
    return invocation.proceed();
  }
}
