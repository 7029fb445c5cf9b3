// Runs the official conformance suite on Node.js 20. It imports fs.globSync, which came
// in Node.js 22, and calls it in no scenario; so it is given an fs in which that name throws.
import { register } from "node:module";

/** @param {string} source */
const asModule = (source) => `data:text/javascript,${encodeURIComponent(source)}`;

const fs = asModule(`
  export * from "node:fs";
  export { default } from "node:fs";
  export function globSync() { throw new Error("globSync needs Node.js 22"); }`);
register(asModule(`export const resolve = (name, context, next) => next(name === "fs" ? ${JSON.stringify(fs)} : name, context);`));
await import(new URL("node_modules/@modelcontextprotocol/conformance/dist/index.js", import.meta.url).href);
