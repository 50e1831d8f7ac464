package io.hotrow.spring.job;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a bean's method a worker for the ticks and tasks of a job that has {@code worker = true}. The method takes an
 * {@link io.hotrow.Task}, whose type argument is that of the payload, or nothing.
 *
 * <p>A run succeeds if the method returns, and is retried as the job's config says if it throws. A run whose process dies goes
 * to another, so the method must be idempotent. It has a transaction only if it is {@code @Transactional}.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface HotrowJob {
  /** The job's name in hotrow's config, or a property placeholder. */
  String value();

  /** How many runs this process handles at once: a number from 1 to 1,000, or a property placeholder. */
  String concurrency() default "4";
}
