// Asks one thing of a gate through the official MCP client, and prints the answer as JSON.
//
//   node mcp-client.mjs legacy|auto [TOOL ARGUMENTS]
//
// Without a tool it lists the tools. It reads COUNTERSIGN_URL and COUNTERSIGN_TOKEN.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

/**
 * @param {string} name
 * @returns {string}
 */
function required(name) {
  const value = process.env[name];
  if (!value) throw new Error(`set ${name}`);
  return value;
}

const [mode, tool, args] = process.argv.slice(2);
const client = new Client({ name: "countersign-e2e", version: "1" }, mode === "auto" ? { versionNegotiation: { mode } } : {});
await client.connect(
  new StreamableHTTPClientTransport(new URL("/mcp", required("COUNTERSIGN_URL")), {
    requestInit: { headers: { Authorization: `Bearer ${required("COUNTERSIGN_TOKEN")}` } },
  }),
);
// Listing first lets the client check a result against the tool's output schema.
const listed = await client.listTools();
const answer = tool ? await client.callTool({ name: tool, arguments: JSON.parse(args) }) : listed;
console.log(JSON.stringify({ protocol: client.getNegotiatedProtocolVersion(), ...answer }));
await client.close();
