package io.hotrow;

/** What a read does with a key that has no row. */
public enum Missing {
  /** The read throws {@link UnknownKeyException}. */
  FAIL,
  /** The result leaves the key out. */
  SKIP;

  String parameter() {
    return this == SKIP ? "skip" : null;
  }
}
