package io.hotrow;

/** What an instance says about itself. {@code api} rises when the server gains something that clients need. */
public record Info(String version, long api, boolean testing, String tablePrefix) {
  static Info from(Json json) {
    return new Info(json.text("version"), json.integer("api"), json.flag("testing"), json.text("table_prefix"));
  }
}
