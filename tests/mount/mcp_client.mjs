// mcp_client.mjs SDK COMMAND [ARGUMENT]...: connects a client of the official SDK to a server, makes
// the calls listed on standard input as [method, argument], and prints the outcome of each.
import { json } from "node:stream/consumers";

const SDKS = {
  "1.x": ["sdk/client/index.js", "sdk/client/stdio.js", {}],
  "2.x": ["client", "client/stdio", { versionNegotiation: { mode: { pin: "2026-07-28" } } }],
};

const [sdk, command, ...args] = process.argv.slice(2);
const [clientModule, transportModule, options] = SDKS[sdk];
const { Client } = await import(`@modelcontextprotocol/${clientModule}`);
const { StdioClientTransport } = await import(`@modelcontextprotocol/${transportModule}`);
const client = new Client({ name: "test", version: "1" }, options);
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
