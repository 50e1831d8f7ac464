import { clearTimeout } from "node:timers";
import { now, startTimer } from "./time.js";

/** Makes the error that says why a lease was lost. */
export type ToLoss = (reason: string, options: ErrorOptions) => Error;

/**
 * The holder's own reckoning of a lease, for a lock or for a worker's run. It needs no word from hotrow to signal the
 * loss, which comes when the time runs out or the client is closed.
 */
export class LeaseClock {
  /** Why the latest renewal failed. It becomes the cause of the loss. */
  renewalError: unknown;

  readonly #closing: AbortSignal;
  readonly #toLoss: ToLoss;
  readonly #lost = new AbortController();
  readonly #stopped = new AbortController();
  #reliableUntil = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(closing: AbortSignal, reliableUntil: number, toLoss: ToLoss) {
    this.#closing = closing;
    this.#toLoss = toLoss;
    this.renewUntil(reliableUntil);
    closing.addEventListener("abort", this.#check);
  }

  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** It aborts at the loss or at `stop`, whichever is first. */
  get stopped(): AbortSignal {
    return this.#stopped.signal;
  }

  /** It reads the clock, so unlike `lost` it is right even just after the event loop was blocked. */
  get held(): boolean {
    this.#check();
    return !this.stopped.aborted;
  }

  get leftMs(): number {
    return this.#reliableUntil - now();
  }

  /** It does nothing once the clock has stopped, so a lost lease stays lost. */
  renewUntil(reliableUntil: number): void {
    if (this.stopped.aborted) return;
    this.#reliableUntil = reliableUntil;
    this.renewalError = undefined;
    clearTimeout(this.#timer);
    this.#timer = startTimer(this.leftMs, () => this.#expire());
  }

  lose(reason: string, cause?: unknown): void {
    this.#stop();
    this.#lost.abort(this.#toLoss(reason, cause === undefined ? {} : { cause }));
  }

  /** Says that the holder has finished. A loss that is already due is signalled first. */
  stop(): void {
    this.#check();
    this.#stop();
  }

  readonly #check = (): void => {
    if (this.stopped.aborted) return;
    if (this.#closing.aborted) this.lose("the client was closed");
    else if (this.leftMs <= 0) this.#expire();
  };

  #expire(): void {
    this.lose("its lease was not renewed in time", this.renewalError);
  }

  #stop(): void {
    clearTimeout(this.#timer);
    this.#closing.removeEventListener("abort", this.#check);
    this.#stopped.abort();
  }
}
