import type { ConnectionOptions } from "node:tls";

export interface HotrowOptions {
  /** The URL of each instance. Give every client the same URLs, so that they all choose the same instance. */
  urls: string | readonly string[];
  apiKey?: string | undefined;
  /** How long a call may take with its retries, besides any wait that it asks for. The default is 30,000. */
  deadlineMs?: number | undefined;
  /** Whether concurrent calls share a request. The default is true. */
  batching?: boolean | undefined;
  /** Gives the W3C traceparent of the code that is making a call. */
  traceparent?: (() => string | undefined) | undefined;
  /** Is told of each failure that no call throws, such as a lock's release. The default is console.error. */
  onError?: ((error: Error) => void) | undefined;
  /** Options for https URLs, such as `ca`. */
  tls?: ConnectionOptions | undefined;
}

export interface Settings extends HotrowOptions {
  urls: readonly string[];
  deadlineMs: number;
  batching: boolean;
  onError: (error: Error) => void;
}

// hotrow remembers the id of an add for ten minutes, so a much later retry could count twice.
const MAX_DEADLINE_MS = 300_000;

/** Validates the options, and fills in the defaults. */
export function toSettings(options: HotrowOptions): Settings {
  const { urls: given, apiKey, deadlineMs = 30_000, batching = true, traceparent, onError, tls, ...unknown } = options;
  const [misspelt] = Object.keys(unknown);
  if (misspelt !== undefined) throw new TypeError(`there is no option ${misspelt}`);
  const urls = [...new Set([given].flat().map(toBaseUrl))];
  if (urls.length === 0) throw new TypeError("urls is empty");
  if (apiKey && !/^[\x20-\x7e]+$/.test(apiKey)) {
    throw new TypeError("apiKey has a character that a header cannot carry, such as a line break");
  }
  if (!(Number.isFinite(deadlineMs) && deadlineMs > 0 && deadlineMs <= MAX_DEADLINE_MS)) {
    throw new RangeError(`deadlineMs must be a number above 0 and at most ${MAX_DEADLINE_MS}`);
  }
  return { urls, apiKey, deadlineMs, batching, traceparent, onError: onError ?? console.error, tls };
}

// The message leaves out the text, which may contain a password.
function toBaseUrl(text: string, index: number): string {
  if (!URL.canParse(text) || !/^https?:\/\/[^\s?#@]+$/i.test(text)) {
    throw new TypeError(`urls[${index}] must be a URL such as http://127.0.0.1:7411, with no user, query or fragment`);
  }
  return text.replace(/\/+$/, "");
}
