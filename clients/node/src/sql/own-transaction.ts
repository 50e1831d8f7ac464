// Lets a call find out that it is made inside a transaction which the client has begun.
import { AsyncLocalStorage } from "node:async_hooks";

const current = new AsyncLocalStorage<{ isOpen: boolean }>();

export function isInOwnTransaction(): boolean {
  return current.getStore()?.isOpen === true;
}

/** Work that `body` starts and does not await counts as inside only until `body` ends. */
export async function asOwnTransaction(body: () => unknown): Promise<void> {
  const transaction = { isOpen: true };
  try {
    await current.run(transaction, body);
  } finally {
    transaction.isOpen = false;
  }
}
