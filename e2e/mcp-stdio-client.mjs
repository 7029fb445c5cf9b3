// Starts the server named countersign in a client's file, as a client would, and calls one tool through the official MCP client.
//
//   node mcp-stdio-client.mjs FILE legacy|auto TOOL ARGUMENTS
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [file, mode, tool, args] = process.argv.slice(2);
const client = new Client({ name: "countersign-e2e", version: "1" }, mode === "auto" ? { versionNegotiation: { mode } } : {});
await client.connect(new StdioClientTransport(JSON.parse(readFileSync(file, "utf8")).mcpServers.countersign));
const { tools } = await client.listTools();
const answer = await client.callTool({ name: tool, arguments: JSON.parse(args) }, { onprogress() {} });
console.log(JSON.stringify({ protocol: client.getNegotiatedProtocolVersion(), tools: tools.length, ...answer }));
await client.close();
