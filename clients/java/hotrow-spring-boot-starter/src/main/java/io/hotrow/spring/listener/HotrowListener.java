package io.hotrow.spring.listener;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Calls a bean's method, whose one parameter is an {@link io.hotrow.Event}, with the events of a pool or a workflow.
 *
 * <p>Each call runs in a transaction that also moves the listener's cursor. So the method's writes commit once for each
 * event, in the order of the events, however many processes run it. If the method throws, it gets the same event again
 * after a back-off, and later events wait.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface HotrowListener {
  /** The pool whose events to handle. Give either this or {@link #workflow}. */
  String pool() default "";

  /** The workflow whose events to handle. */
  String workflow() default "";

  /** The types of event to handle, such as {@code reservation.expired}. The default is every type. */
  String[] types() default {};

  /**
   * The name under which the cursor is stored. A new name starts at the oldest stored event. The default is
   * {@code APPLICATION/BEAN.METHOD}, with the value of {@code spring.application.name}.
   */
  String consumer() default "";
}
