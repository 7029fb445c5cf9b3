// Analyses queries with Microsoft's KQL parser, and prints what it finds in each as JSON.
//
//   node kql-check.mjs COLUMNS_FILE QUERIES_FILE
//
// The first file maps tables to their columns, and the second is an array of queries.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

/** @typedef {{ name: string, type: string }} Column */
/**
 * @template T
 * @typedef {{ Count: number, getItem(index: number): T }} List
 */
/** @typedef {{ Kind: number, LiteralValue: unknown }} SyntaxNode */
/**
 * @typedef {object} Code
 * @property {() => List<{ Code: string, Message: string }>} GetDiagnostics
 * @property {{ Columns?: List<{ Name: string, Type: { Name: string } }> } | null} ResultType
 * @property {{ WalkNodes(visit: (node: SyntaxNode) => void): void }} Syntax
 */
/**
 * The part of the parser that is used here.
 * @typedef {object} Language
 * @property {{ ParseAndAnalyze(query: string, state: object): Code }} KustoCode
 * @property {{ Default: { WithDatabase(database: object): object } }} GlobalState
 * @property {{ SyntaxKind: { StringLiteralExpression: number } }} Syntax
 * @property {{
 *   TableSymbol: { From(columns: string): { WithName(name: string): object } },
 *   DatabaseSymbol: { ctor: new (name: string, tables: object[]) => object },
 * }} Symbols
 */

const load = createRequire(import.meta.url);
load("@kusto/language-service-next/bridge.min.js");
load("@kusto/language-service-next/Kusto.Language.Bridge.min.js");
/** @type {Language} */
const language = Reflect.get(globalThis, "Kusto").Language;

/**
 * @template T
 * @param {List<T> | undefined} list
 * @returns {T[]}
 */
function items(list) {
  return list ? Array.from({ length: list.Count }, (_, index) => list.getItem(index)) : [];
}

/**
 * @param {Record<string, Column[]>} tables
 * @returns {object}
 */
function workspaceOf(tables) {
  const symbols = Object.entries(tables).map(([table, columns]) =>
    language.Symbols.TableSymbol.From(`(${columns.map(({ name, type }) => `['${name}']:${type}`).join(", ")})`).WithName(table),
  );
  return language.GlobalState.Default.WithDatabase(new language.Symbols.DatabaseSymbol.ctor("workspace", symbols));
}

/**
 * @param {string} query
 * @param {object} workspace
 * @returns {{ problems: string[], columns: Column[], strings: unknown[] }}
 */
function analyse(query, workspace) {
  const code = language.KustoCode.ParseAndAnalyze(query, workspace);
  /** @type {unknown[]} */
  const strings = [];
  code.Syntax.WalkNodes((node) => {
    if (node.Kind === language.Syntax.SyntaxKind.StringLiteralExpression) strings.push(node.LiteralValue);
  });
  return {
    problems: items(code.GetDiagnostics()).map(({ Code, Message }) => `${Code}: ${Message}`),
    columns: items(code.ResultType?.Columns).map(({ Name, Type }) => ({ name: Name, type: Type.Name })),
    strings,
  };
}

/** @type {[Record<string, Column[]>, string[]]} */
const [tables, queries] = [JSON.parse(readFileSync(process.argv[2], "utf8")), JSON.parse(readFileSync(process.argv[3], "utf8"))];
const workspace = workspaceOf(tables);
console.log(JSON.stringify(queries.map((query) => analyse(query, workspace))));
