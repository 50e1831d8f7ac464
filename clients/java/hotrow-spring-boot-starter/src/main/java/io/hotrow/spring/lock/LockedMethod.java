package io.hotrow.spring.lock;

import io.hotrow.spring.support.KeyExpression;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.env.PropertyResolver;

/** The validated {@link DistributedLock} of one method. */
record LockedMethod(List<KeyExpression> keys, LockOptions options, boolean fenced) {
  LockedMethod {
    if (keys.isEmpty()) {
      throw new IllegalArgumentException("give at least one key");
    }
    if (options.permits() > 1 && keys.size() > 1) {
      throw new IllegalArgumentException("a lock with permits has one key");
    }
    if (fenced && (options.shared() || options.permits() > 1)) {
      throw new IllegalArgumentException("a shared lock cannot be fenced, nor can one with permits: its holders would refuse each other");
    }
  }

  static LockedMethod parse(DistributedLock lock, Method method, PropertyResolver properties) {
    String waitTime = properties.resolveRequiredPlaceholders(lock.waitTime());
    Duration wait = waitTime.equals("forever") ? LockOptions.FOREVER : DurationStyle.detectAndParse(waitTime);
    Duration lease = DurationStyle.detectAndParse(properties.resolveRequiredPlaceholders(lock.leaseTime()));
    List<KeyExpression> keys = Arrays.stream(lock.key()).map(key -> new KeyExpression(key, method)).toList();
    return new LockedMethod(keys, new LockOptions(wait, lease, lock.shared(), lock.permits()), lock.fenced());
  }

  List<String> names(Object[] arguments) {
    return keys.stream().flatMap(key -> key.keys(arguments).stream()).toList();
  }
}
