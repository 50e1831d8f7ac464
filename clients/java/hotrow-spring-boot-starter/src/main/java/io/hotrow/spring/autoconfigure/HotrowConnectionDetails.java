package io.hotrow.spring.autoconfigure;

import java.util.List;
import org.springframework.boot.autoconfigure.service.connection.ConnectionDetails;

/** Where hotrow is. A bean of this type takes the place of the property {@code hotrow.urls}. */
@FunctionalInterface
public interface HotrowConnectionDetails extends ConnectionDetails {
  /** The URL of each instance. */
  List<String> urls();
}
