// Compiles this repository's contracts, and fails unless the committed files are what they give.
// With --write it replaces those files.
import { readFileSync, writeFileSync } from "node:fs";
import solc from "solc";

/** @param {string} path */
const fromRoot = (path) => new URL("../" + path, import.meta.url);

const contracts = [
  { folder: "internal/connector/evm/contract", name: "Vault", files: ["abi", "bin"] },
  { folder: "examples/onchain", name: "TrialToken", files: ["bin"] },
];

const input = {
  language: "Solidity",
  sources: Object.fromEntries(contracts.map(({ folder, name }) => [`${name}.sol`, { content: readFileSync(fromRoot(`${folder}/${name}.sol`), "utf8") }])),
  settings: {
    evmVersion: "cancun",
    optimizer: { enabled: true, runs: 200 },
    metadata: { bytecodeHash: "none" },
    outputSelection: Object.fromEntries(contracts.map(({ name }) => [`${name}.sol`, { [name]: ["abi", "evm.bytecode.object"] }])),
  },
};

/** @param {string} path */
const library = (path) => ({ contents: readFileSync(fromRoot("e2e/node_modules/" + path), "utf8") });

/** @type {{errors?: {formattedMessage: string, severity: string, sourceLocation?: {file: string}}[], contracts: Record<string, Record<string, {abi: unknown[], evm: {bytecode: {object: string}}}>>}} */
const output = JSON.parse(solc.compile(JSON.stringify(input), { import: library }));
const problems = (output.errors ?? []).filter((e) => e.severity === "error" || !e.sourceLocation?.file.startsWith("@"));
if (problems.length > 0) throw new Error(problems.map((e) => e.formattedMessage).join("\n"));

for (const { folder, name, files } of contracts) {
  const { abi, evm } = output.contracts[`${name}.sol`][name];
  for (const kind of files) {
    const path = `${folder}/${name}.${kind}`;
    const built = kind === "bin" ? evm.bytecode.object + "\n" : `[\n${abi.map((item) => JSON.stringify(item)).join(",\n")}\n]\n`;
    if (process.argv.includes("--write")) writeFileSync(fromRoot(path), built);
    else if (readFileSync(fromRoot(path), "utf8") !== built) throw new Error(`${path} is not what its source gives; run node e2e/compile-contracts.mjs --write`);
  }
}
