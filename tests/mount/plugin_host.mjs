// plugin_host.mjs PLUGIN SETTINGS OPENCLAW_SETTINGS: stands in for the gateway. Each line of input
// is a list of [event, context] pairs, whose turns run at once. Each line of output has their
// results and log.
import { stat } from "node:fs/promises";
import { createInterface } from "node:readline";

const { default: plugin } = await import(process.argv[2]);
const hooks = {};
const log = [];
const logAs = (level) => (line) => log.push(`${level} ${line}`);
plugin.register({
  pluginConfig: JSON.parse(process.argv[3]),
  config: JSON.parse(process.argv[4]),
  logger: { info: logAs("info"), warn: logAs("warn"), error: logAs("error") },
  on: (name, hook) => (hooks[name] = hook),
});

for await (const line of createInterface({ input: process.stdin })) {
  const results = await Promise.all(
    JSON.parse(line).map(([event, context]) => hooks.before_prompt_build(event, context)),
  );
  await stat("/"); // never returns if the plugin has tied up the threads that the gateway needs
  console.log(JSON.stringify({ results, log: log.splice(0) }));
}
