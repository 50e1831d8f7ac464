package io.hotrow.spring.limit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Lets a call of a bean's method through only if a rate limit allows it, and otherwise throws {@link RateLimitedException}. The
 * limit is asked before the method's lock is acquired and before its transaction begins.
 *
 * <p>Like {@code @Transactional}, the annotation works through a proxy, so a call on {@code this} is not limited.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface RateLimited {
  /** The limit's name in hotrow's config, or a property placeholder. */
  String value();

  /** A SpEL expression over the method's parameters, such as {@code #user}. Each of its values has its own allowance. */
  String key();

  /** How much of the allowance one call uses. */
  int cost() default 1;
}
