package io.hotrow.spring.test;

import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import javax.sql.DataSource;
import org.springframework.boot.jdbc.DataSourceBuilder;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;
import org.springframework.util.StringUtils;

/** Tells hotrow where the application's database is. hotrow reads JDBC URLs, but needs the login in the URL. */
final class DatabaseUrl {
  private static final String SQLITE = "jdbc:sqlite:";

  private DatabaseUrl() {}

  static String of(DataSource dataSource) {
    SimpleDriverDataSource settings = DataSourceBuilder.derivedFrom(dataSource).type(SimpleDriverDataSource.class).build();
    String url = settings.getUrl();
    if (url.startsWith(SQLITE)) {
      // The driver reads a relative path from the working directory, and hotrow would read it from its config's folder.
      return SQLITE + Path.of(url.substring(SQLITE.length()).replaceFirst("^file:", "")).toAbsolutePath();
    }
    return withParameter(withParameter(url, "user", settings.getUsername()), "password", settings.getPassword());
  }

  private static String withParameter(String url, String name, String value) {
    if (!StringUtils.hasLength(value)) {
      return url;
    }
    String encoded = URLEncoder.encode(value, StandardCharsets.UTF_8).replace("+", "%20");
    return url + (url.contains("?") ? '&' : '?') + name + '=' + encoded;
  }
}
