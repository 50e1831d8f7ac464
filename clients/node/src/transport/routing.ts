import { createHash } from "node:crypto";

/** Orders instances by rendezvous hashing. The Java and Python clients compute the same order. */
export function rank<T extends { readonly url: string }>(instances: readonly T[], route: string): readonly T[] {
  if (instances.length === 1) return instances;
  const score = (url: string) => createHash("sha256").update(`${url}\n${route}`).digest().readBigUInt64BE();
  return instances
    .map((instance) => ({ instance, score: score(instance.url) }))
    .sort((a, b) => Number(b.score - a.score))
    .map(({ instance }) => instance);
}
