// mcp_client.mjs COMMAND [ARGUMENT]...: connects the official SDK's client to a server, makes the
// calls listed on standard input as [method, argument], and prints the outcome of each.
import { json } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
client.onerror = (error) => {
  console.error(error);
  process.exitCode = 1;
};
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

const outcomes = [];
for (const [method, argument] of await json(process.stdin)) {
  try {
    outcomes.push(await client[method](argument));
  } catch ({ code, message }) {
    outcomes.push({ code, message });
  }
}
await client.close();
console.log(JSON.stringify(outcomes));
