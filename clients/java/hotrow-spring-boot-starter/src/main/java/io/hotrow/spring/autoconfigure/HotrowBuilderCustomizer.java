package io.hotrow.spring.autoconfigure;

import io.hotrow.Hotrow;

/** A bean that changes the application's client before it is built, for example to give it an {@code SSLContext}. */
@FunctionalInterface
public interface HotrowBuilderCustomizer {
  void customize(Hotrow.Builder builder);
}
