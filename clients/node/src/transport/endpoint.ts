import type { Call, Reply } from "./call.js";
import type { Transport } from "./transport.js";

type CallOptions = Partial<Omit<Call, "method" | "path" | "fields">>;

/** The routes under one path, such as /v1/stock/products. A feature makes all its calls through an Endpoint. */
export class Endpoint {
  constructor(
    readonly transport: Transport,
    /** It chooses the instance, and is the `source` of events. */
    readonly route: string,
    readonly path: string,
  ) {}

  /** For the pool, counter, workflow or job that the config calls `name`. */
  static named(transport: Transport, kind: string, name: string): Endpoint {
    if (typeof name !== "string" || /^\.{0,2}$/.test(name)) {
      throw new TypeError(`${JSON.stringify(name)} is not a name that [${kind}] can have`);
    }
    return new Endpoint(transport, `${kind}/${name}`, `/v1/${kind}/${encodeURIComponent(name)}`);
  }

  async get<T>(action: string, fields?: object, options?: CallOptions): Promise<T> {
    return (await this.call<T>("GET", action, fields, options)).body;
  }

  async post<T>(action: string, fields?: object, options?: CallOptions): Promise<T> {
    return (await this.call<T>("POST", action, fields, options)).body;
  }

  /** An empty `action` means the path itself. */
  call<T>(method: Call["method"], action: string, fields?: object, options?: CallOptions): Promise<Reply<T>> {
    const path = action ? `${this.path}/${action}` : this.path;
    return this.transport.call<T>({ route: this.route, method, path, fields, ...options });
  }
}
