package io.hotrow;

import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * Reads a page only when its first element is needed. After a read fails, the next use tries the same page again.
 *
 * @param <P> a page
 * @param <T> an element
 */
final class PageIterator<P, T> implements Iterator<T> {
  private final Supplier<P> first;
  private final UnaryOperator<P> following;
  private final Function<P, List<T>> contents;
  private P page;
  private Iterator<T> elements = Collections.emptyIterator();
  private boolean ended;

  /** {@code following} gives null after the last page. */
  PageIterator(Supplier<P> first, UnaryOperator<P> following, Function<P, List<T>> contents) {
    this.first = first;
    this.following = following;
    this.contents = contents;
  }

  @Override
  public boolean hasNext() {
    while (!elements.hasNext() && !ended) {
      page = page == null ? first.get() : following.apply(page);
      ended = page == null;
      if (!ended) {
        elements = contents.apply(page).iterator();
      }
    }
    return elements.hasNext();
  }

  @Override
  public T next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return elements.next();
  }
}
