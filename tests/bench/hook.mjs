// `node hook.mjs HOME AGENT`: a hook without PrismFacet. It records the turn and prints what it adds.
import fs from "node:fs";
import { composer, projectAdder, record } from "./baseline.mjs";

const [home, agent] = process.argv.slice(2);
const input = JSON.parse(fs.readFileSync(0, "utf8"));
let added = "";
record(`${home}/hook.jsonl`, (sources) => {
  const base = composer(home, agent)(sources);
  added = projectAdder(`${home}/workspace`)(input.prompt, sources);
  return base + added;
});
const hookSpecificOutput = { hookEventName: input.hook_event_name, additionalContext: added.trim() };
console.log(JSON.stringify({ hookSpecificOutput }));
