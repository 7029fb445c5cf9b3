// Asks one thing of a gate through the official MCP client, and prints the answer as JSON.
//
//   node mcp-client.mjs legacy|auto|tasks [TOOL ARGUMENTS]
//
// Without a tool it lists the tools. With tasks it follows a task to its end.
// It reads COUNTERSIGN_URL and COUNTERSIGN_TOKEN.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";

/**
 * @param {string} name
 * @returns {string}
 */
function required(name) {
  const value = process.env[name];
  if (!value) throw new Error(`set ${name}`);
  return value;
}

/** @param {{ name: string, arguments: Record<string, unknown> }} params */
async function call(params) {
  if (mode !== "tasks") return client.callTool(params);
  const outcome = await tasks.callTool(params);
  if (outcome.kind !== "task") throw new Error("the answer is not a task");
  return tasks.waitFor(outcome.task.taskId, { pollIntervalMs: 100 });
}

const [mode, tool, args] = process.argv.slice(2);
const tasks = new TasksClientExtension();
const client = new Client(
  { name: "countersign-e2e", version: "1" },
  mode === "legacy" ? {} : { versionNegotiation: { mode: "auto" }, extensions: mode === "tasks" ? [tasks] : [] },
);
await client.connect(
  new StreamableHTTPClientTransport(new URL("/mcp", required("COUNTERSIGN_URL")), {
    requestInit: { headers: { Authorization: `Bearer ${required("COUNTERSIGN_TOKEN")}` } },
  }),
);
// Listing first lets the client check a result against the tool's output schema.
const listed = await client.listTools();
const answer = tool ? await call({ name: tool, arguments: JSON.parse(args) }) : listed;
console.log(JSON.stringify({ protocol: client.getNegotiatedProtocolVersion(), ...answer }));
await client.close();
