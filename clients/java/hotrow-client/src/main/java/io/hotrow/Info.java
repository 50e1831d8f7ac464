package io.hotrow;

/** What an instance says about itself. {@code api} rises with the server's routes, and {@code role} is that of the API key. */
public record Info(String version, long api, boolean testing, String tablePrefix, String role) {
  static Info from(Json json) {
    return new Info(json.text("version"), json.integer("api"), json.flag("testing"), json.text("table_prefix"), json.text("role"));
  }
}
