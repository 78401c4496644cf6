// plugin.mjs MOUNT AGENT OPENCLAW_PACKAGE_DIR: times the plugin's hook beside OpenClaw's bootstrap
// loader, each with 24 KB of text, and prints their medians in µs.
import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import plugin from "../../contrib/openclaw/index.js";

const FILES = ["AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "BOOTSTRAP.md", "MEMORY.md"];
const FILE_BYTES = 4096;
const WARM_UP_ROUNDS = 10;
const ROUNDS = 40;
const BLOCK = 50;

/** The function that OpenClaw calls on each turn. Its bundler renames both file and export. */
async function findLoader(dist) {
  for (const name of readdirSync(dist).filter((name) => name.startsWith("bootstrap-cache-"))) {
    const exported = Object.values(await import(join(dist, name)));
    const loader = exported.find((value) => value.name === "getOrLoadBootstrapFiles");
    if (loader) return loader;
  }
  throw new Error(`${dist} has no bootstrap loader that we know`);
}

async function medians(cases) {
  const times = Object.fromEntries(Object.keys(cases).map((name) => [name, []]));
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    for (const [name, work] of Object.entries(cases)) {
      for (let i = 0; i < BLOCK; i++) {
        const start = performance.now();
        await work();
        if (round >= 0) times[name].push((performance.now() - start) * 1000);
      }
    }
  }
  const median = (each) => each.sort((a, b) => a - b)[each.length >> 1];
  return Object.fromEntries(Object.entries(times).map(([name, each]) => [name, median(each)]));
}

const [mount, agentId, openclaw] = process.argv.slice(2);
const workspaceDir = mkdtempSync(join(tmpdir(), "pf-bench-"));
process.env.OPENCLAW_STATE_DIR = join(workspaceDir, "state");
try {
  const prompt = readFileSync(join(mount, agentId, "SYSTEM.md"), "utf8");
  for (const [n, name] of FILES.entries())
    writeFileSync(join(workspaceDir, name), prompt.slice(n * FILE_BYTES, (n + 1) * FILE_BYTES));
  const load = await findLoader(resolve(openclaw, "dist"));

  let hook;
  plugin.register({
    pluginConfig: { mount },
    logger: { warn: assert.fail, error: assert.fail },
    on: (name, handler) => (hook = handler),
  });
  const context = { agentId, sessionId: "bench", workspaceDir, channel: "webchat", modelId: "m" };
  let turns = 0;
  const cases = {
    hook: () => hook({ prompt: `Message ${turns++}: how far along is the release?` }, context),
    loader: () => load({ workspaceDir, sessionKey: "bench" }),
  };

  assert.equal((await cases.hook()).appendSystemContext + "\n", prompt);
  const loaded = (await cases.loader()).map((file) => file.content ?? "");
  assert.equal(loaded.join("").length, Math.min(prompt.length, FILES.length * FILE_BYTES));
  console.log(JSON.stringify(await medians(cases)));
} finally {
  rmSync(workspaceDir, { recursive: true });
}
