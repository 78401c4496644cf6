// Gets a turn's prompt from the prismfacet program, for when the mount cannot give it.
import { execFile } from "node:child_process";
import { resolve } from "node:path";

/**
 * @typedef {import("./parts.js").Part & {path?: string, includes: {path: string}[]}} BuildPart
 * @typedef {{compiledText: string, home: string, parts: BuildPart[], problems: string[]}} Build
 */

// With the longest deadlineMs, this stays under the 15 s after which OpenClaw goes on without us.
const RENDER_MS = 7000;

/**
 * @param {Build} build
 * @returns {import("./parts.js").Prompt}
 */
function promptOf({ compiledText, home, parts, problems }) {
  const filesOf = (/** @type {BuildPart} */ part) =>
    [part, ...part.includes].flatMap(({ path }) => (path ? [resolve(home, path)] : []));
  return {
    text: compiledText,
    problems,
    parts: parts.filter((part) => part.bytes).map((part) => ({ ...part, files: filesOf(part) })),
  };
}

/**
 * @param {import("./turn.js").Request} request
 * @param {{command: string, home?: string, state?: string}} settings
 */
export async function render({ agent, session, turn }, { command, home, state }) {
  const args = ["render", "--json", "--turn", "-", "--session", session];
  if (home) args.push("--home", home);
  if (state) args.push("--state", state);
  const json = await new Promise((done, fail) => {
    const child = execFile(
      command,
      [...args, "--", agent],
      { timeout: RENDER_MS, killSignal: "SIGKILL", maxBuffer: Infinity },
      (error, output, complaint) =>
        error ? fail(new Error(complaint.trim() || error.message)) : done(output),
    );
    child.stdin?.on("error", () => {}); // if it quits before it reads, its exit says why
    child.stdin?.end(JSON.stringify(turn));
  });
  return promptOf(JSON.parse(json));
}
