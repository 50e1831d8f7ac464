// The entry point hotrow/testing. It works with any test runner.
import { fileURLToPath } from "node:url";
import { HotrowError } from "./errors.js";
import { Hotrow } from "./hotrow.js";
import { toSettings } from "./options.js";
import { ServerProcess } from "./server-process.js";
import { Endpoint } from "./transport/endpoint.js";
import { Transport } from "./transport/transport.js";

export interface TestServerOptions {
  /** The config file. The tables that it names must exist. The default is hotrow.toml. */
  config?: string | URL | undefined;
  /** The default is the variable HOTROW_PROGRAM, and then the hotrow on PATH. */
  program?: string | undefined;
  /** Further variables for the program, such as those that the config refers to. */
  env?: Readonly<Record<string, string>> | undefined;
  /** A `hotrow serve --testing` to use in place of starting one. The default is the variable HOTROW_TEST_URL. */
  url?: string | undefined;
  /** The config's API key, if it has one. */
  apiKey?: string | undefined;
}

/** A `hotrow serve --testing`, with a client of it. */
export class TestServer implements AsyncDisposable {
  readonly client: Hotrow;

  readonly #controls: Endpoint;
  readonly #process: ServerProcess | undefined;

  private constructor(readonly url: string, apiKey: string | undefined, started: ServerProcess | undefined) {
    this.client = new Hotrow({ urls: url, apiKey });
    this.#controls = new Endpoint(new Transport(toSettings({ urls: url, apiKey })), "testing", "/v1/testing");
    this.#process = started;
  }

  /** Starts a server, or uses one that is running. An option takes precedence over a variable. */
  static async start(options: TestServerOptions = {}): Promise<TestServer> {
    const { HOTROW_PROGRAM, HOTROW_TEST_URL } = process.env;
    const { config = "hotrow.toml", program, env = {}, apiKey } = options;
    const url = options.url ?? (program ? undefined : HOTROW_TEST_URL);
    if (url) return new TestServer(url, apiKey, undefined).#verified();

    const path = typeof config === "string" ? config : fileURLToPath(config);
    const started = new ServerProcess(program || HOTROW_PROGRAM || "hotrow", path, env);
    try {
      return await new TestServer(await started.url, apiKey, started).#verified();
    } catch (error) {
      await started.stop();
      throw error;
    }
  }

  /** Forgets all that hotrow has stored. It does not touch the application's tables. */
  async reset(): Promise<void> {
    await this.#controls.post("reset", {}, { alone: true });
  }

  /** Moves hotrow's time on, and returns when the holds and jobs that fell due are done. Leases do not move. */
  async advance(ms: number): Promise<void> {
    await this.#controls.post("advance", { ms }, { alone: true, atMostOnce: true });
  }

  /** Closes the client, and stops the server if `start` started it. */
  async stop(): Promise<void> {
    await Promise.all([this.client.close(), this.#controls.transport.close()]);
    await this.#process?.stop();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  async #verified(): Promise<this> {
    const { testing } = await this.client.connect();
    if (!testing) throw new HotrowError(`the hotrow at ${this.url} was not started with --testing`);
    return this;
  }
}
