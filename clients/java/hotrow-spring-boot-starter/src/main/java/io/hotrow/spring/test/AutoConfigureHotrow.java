package io.hotrow.spring.test;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.springframework.context.annotation.Import;

/**
 * Gives a {@code @SpringBootTest} a hotrow of its own, which is reset before each test.
 *
 * <p>{@code hotrow serve --testing} starts once the application has made its tables, and stops with the application
 * context. Its config is {@code hotrow.toml}, in which {@code ${DATABASE_URL}} is the database of the application's
 * {@code DataSource}. See {@link HotrowTestProperties} for the settings.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
@Import(HotrowTestConfiguration.class)
public @interface AutoConfigureHotrow {}
