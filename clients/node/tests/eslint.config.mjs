import { fileURLToPath } from "node:url";
import js from "@eslint/js";
import typescript from "typescript-eslint";

const nodeGlobals = ["AbortController", "AbortSignal", "Buffer", "URL", "console", "performance", "process"];
const client = fileURLToPath(new URL("..", import.meta.url));

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: Object.fromEntries(nodeGlobals.map((name) => [name, "readonly"])) },
    rules: {
      eqeqeq: "error",
      "max-len": ["error", 120],
      "prefer-const": "error",
      quotes: ["error", "double", { avoidEscape: true }],
      semi: "error",
    },
  },
  ...typescript.configs.recommendedTypeChecked.map((config) => ({ ...config, files: ["**/*.ts"] })),
  {
    files: ["**/*.ts"],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: client } },
  },
];
