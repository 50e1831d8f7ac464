package io.hotrow.spring.lock;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.time.Duration;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.env.PropertyResolver;
import org.springframework.expression.ExpressionException;

/** The validated {@link DistributedLock} of one method. */
record LockedMethod(LockKey key, LockOptions options, boolean fenced) {
  private static final int NOT_PROXIED = Modifier.PRIVATE | Modifier.STATIC | Modifier.FINAL;

  static LockedMethod parse(Method method, PropertyResolver properties) {
    DistributedLock lock = AnnotatedElementUtils.findMergedAnnotation(method, DistributedLock.class);
    try {
      checkSignature(method);
      if (lock.fenced() && lock.shared()) {
        throw new IllegalArgumentException("a shared lock cannot be fenced, because its holders would refuse each other");
      }
      String waitTime = properties.resolveRequiredPlaceholders(lock.waitTime());
      Duration wait = waitTime.equals("forever") ? LockOptions.FOREVER : DurationStyle.detectAndParse(waitTime);
      Duration lease = DurationStyle.detectAndParse(properties.resolveRequiredPlaceholders(lock.leaseTime()));
      return new LockedMethod(new LockKey(lock.key(), method), new LockOptions(wait, lease, lock.shared()), lock.fenced());
    } catch (IllegalArgumentException | ExpressionException e) {
      throw new IllegalStateException("Invalid @DistributedLock on " + method + ": " + e.getMessage(), e);
    }
  }

  private static void checkSignature(Method method) {
    if ((method.getModifiers() & NOT_PROXIED) != 0) {
      throw new IllegalArgumentException("a proxy cannot intercept a private, static or final method");
    }
    ReactiveAdapter reactive = ReactiveAdapterRegistry.getSharedInstance().getAdapter(method.getReturnType());
    if (reactive != null && reactive.getDescriptor().isDeferred()) {
      throw new IllegalArgumentException("a reactive method's work would start after the lock was released");
    }
  }
}
