const MAX_ENTRIES = 1000;

/** Remembers the results of a pure function. It starts afresh when full, so its memory is bounded. */
export function memoize<T extends object | string>(compute: (name: string) => T): (name: string) => T {
  const results = new Map<string, T>();
  return (name) => {
    let result = results.get(name);
    if (result === undefined) {
      if (results.size >= MAX_ENTRIES) results.clear();
      results.set(name, (result = compute(name)));
    }
    return result;
  };
}
