// What buy.mjs uses of Node, so that checking its types needs nothing from npm.
declare module "node:process" {
  const process: { argv: string[]; env: Record<string, string | undefined>; exitCode?: number };
  export default process;
}

declare module "node:timers/promises" {
  export function setTimeout(milliseconds: number): Promise<void>;
}
