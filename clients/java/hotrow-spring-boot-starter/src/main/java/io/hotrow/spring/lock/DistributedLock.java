package io.hotrow.spring.lock;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs a bean's method under a hotrow lock, which is re-entrant and is renewed in the background.
 *
 * <p>The lock is acquired before the method's transaction begins, and is released after that transaction has ended,
 * even if it is the caller's transaction. A transaction whose lock was lost is rolled back.
 *
 * <p>Like {@code @Transactional}, the annotation works through a proxy, so a call on {@code this} takes no lock.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface DistributedLock {
  /**
   * A SpEL expression over the method's parameters that gives the lock's name, such as {@code 'order:' + #id}. Several
   * expressions, or one that gives a collection, lock all their names at once.
   */
  String[] key();

  /** How long to wait for a busy lock: a duration such as {@code 1s}, a property placeholder, or {@code forever}. */
  String waitTime() default "0s";

  /** How long the lock outlives a process that dies. It does not limit how long the method may run. */
  String leaseTime() default "30s";

  /** Whether other shared holders may have the lock at the same time. */
  boolean shared() default false;

  /** How many threads, in all processes, may hold the lock at once. Above 1, the lock has one name, and is not shared. */
  int permits() default 1;

  /**
   * Whether the transaction starts by writing the fencing token, so that it fails if a later holder has committed. The
   * method must then run in a transaction, and the lock must have one holder at a time.
   */
  boolean fenced() default false;
}
