import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { clearTimeout } from "node:timers";
import { HotrowError } from "./errors.js";
import { startTimer } from "./time.js";

const LISTENING = /^hotrow is listening on (\S+)/;
const START_TIMEOUT_MS = 60_000;
const STOP_TIMEOUT_MS = 15_000;
const LOG_TAIL_LENGTH = 20_000;

/** A `hotrow serve --testing` that is a child of this process. It is killed if this process exits first. */
export class ServerProcess {
  /** It resolves once the server listens, and rejects with the server's log if the server ends first. */
  readonly url: Promise<string>;

  readonly #child: ChildProcess;
  readonly #ended: Promise<unknown>;
  #log = "";

  constructor(program: string, config: string, env: NodeJS.ProcessEnv) {
    const args = ["serve", "--testing", "--listen", "127.0.0.1:0", "--config", config];
    const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
    this.#child = child;
    this.#ended = new Promise((resolve) => child.once("close", resolve));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#log = (this.#log + text).slice(-LOG_TAIL_LENGTH);
    });
    process.once("exit", this.#kill);
    void this.#ended.then(() => process.off("exit", this.#kill));

    this.url = this.#killUnlessDone(START_TIMEOUT_MS, new Promise((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => {
        const url = LISTENING.exec(line)?.[1];
        if (url) resolve(url);
      });
      child.once("error", (cause) => {
        const advice = "Put hotrow on PATH, or set HOTROW_PROGRAM or the option `program`.";
        reject(new HotrowError(`${program} could not be run (${cause.message}). ${advice}`, { cause }));
      });
      void this.#ended.then(() => reject(new HotrowError(`${program} did not start to listen:\n${this.#log}`)));
    }));
  }

  async stop(): Promise<void> {
    this.#child.kill();
    await this.#killUnlessDone(STOP_TIMEOUT_MS, this.#ended);
  }

  readonly #kill = (): void => {
    this.#child.kill("SIGKILL");
  };

  #killUnlessDone<T>(timeoutMs: number, done: Promise<T>): Promise<T> {
    const timer = startTimer(timeoutMs, this.#kill);
    return done.finally(() => clearTimeout(timer));
  }
}
