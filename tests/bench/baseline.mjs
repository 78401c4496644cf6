// What a gateway does without PrismFacet. Run as `node baseline.mjs HOME AGENT`, it prints a prompt.
import crypto from "node:crypto";
import fs from "node:fs";

const read = (path) => fs.readFileSync(path, "utf8");
const sha256 = (text) => crypto.createHash("sha256").update(text).digest("hex");

// Reads a file that goes into the prompt, and adds it to `sources` if those are being kept.
function part(path, sources) {
  const text = read(path);
  sources?.push({ path, sha256: sha256(text) });
  return text.trim();
}

// The rules stay in memory. Each read parses the ego file once for each ego router.
export function composer(home, agent) {
  const rules = JSON.parse(read(`${home}/rules.json`));
  const field = (name) => JSON.parse(read(`${home}/ego.json`))["agent-scope"][agent]?.[name];
  return (sources) =>
    [`role:${field("role")}`, `position:${field("position")}`, `agent-id:${agent}`]
      .filter((name) => rules[name])
      .map((name) => part(`${home}/${rules[name]}`, sources))
      .join("\n\n") + "\n";
}

// The registry is read on each turn, and parsed and compiled only when it has changed.
export function projectAdder(workspace) {
  let known = null;
  let projects = [];
  return (message, sources) => {
    const memory = read(`${workspace}/MEMORY.md`);
    if (memory !== known) {
      known = memory;
      projects = [...memory.matchAll(/^\| (\S+) \| (\S+\.md) \|$/gm)].map(([, name, file]) => ({
        name,
        file,
        pattern: new RegExp(`(?<![\\w-])${name}(?![\\w-])`, "i"),
      }));
    }
    return projects
      .filter(({ pattern }) => pattern.test(message))
      .map(({ name, file }) => `\n## Project: ${name}\n\n${part(`${workspace}/${file}`, sources)}\n`)
      .join("");
  };
}

// Composes, and appends the record that PrismFacet keeps.
export function record(log, compose) {
  const sourceDigest = [];
  const compiledText = compose(sourceDigest);
  const entry = { promptHash: sha256(compiledText), sourceDigest, compiledText, timestampMs: Date.now() };
  fs.appendFileSync(log, JSON.stringify(entry) + "\n");
  return compiledText;
}

if (import.meta.url.endsWith(process.argv[1])) {
  process.stdout.write(composer(process.argv[2], process.argv[3])());
}
