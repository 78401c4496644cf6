// Sorts the parts of a build into the fields of the hook's result.
import { basename, resolve } from "node:path";

/**
 * @typedef {{section: string, path?: string, offset: number, bytes: number, byMessage: boolean,
 *   inWorkspace: boolean, includes: {path: string}[]}} Part
 * @typedef {{compiledText: string, home: string, parts: Part[], problems: string[]}} Build
 */

// OpenClaw does not load memory.md, but that is MEMORY.md by an older name, and just as private.
const BOOTSTRAP_FILES = [
  "AGENTS.md",
  "BOOTSTRAP.md",
  "IDENTITY.md",
  "MEMORY.md",
  "memory.md",
  "SOUL.md",
  "USER.md",
];

/**
 * OpenClaw adds its bootstrap files itself, or withholds them on purpose, as MEMORY.md in a group
 * chat. No rule or project may bring one back. A project's own AGENTS.md, further down, is not one.
 * @param {Build} build
 * @param {Part} part
 * @param {string | undefined} workspace
 */
function belongsToOpenClaw(build, part, workspace) {
  if (!part.inWorkspace) return false;
  if (part.section === "workspace") return true;
  return [part, ...part.includes].some(({ path }) => {
    const name = basename(path ?? "");
    if (!BOOTSTRAP_FILES.includes(name)) return false;
    if (part.section !== "projects" || !workspace) return true;
    return resolve(workspace, name) === resolve(build.home, path ?? "");
  });
}

/**
 * @param {Build} build
 * @param {{workspace?: string, withProjects: boolean}} conversation
 * @param {{basePlacement: string, messagePlacement: string}} placements
 * @returns {{fields: Record<string, string>, notes: string[]}} `notes` are for the log.
 */
export function placeParts(build, { workspace, withProjects }, { basePlacement, messagePlacement }) {
  const text = Buffer.from(build.compiledText);
  const parts = build.parts.filter((part) => part.bytes);
  const [first, second] = parts;
  const separator = second ? text.toString("utf8", first.offset + first.bytes, second.offset) : "";

  /** @type {Record<string, string>} */
  const fields = {};
  const notes = [...build.problems];
  for (const part of parts) {
    if (part.section === "projects" && !withProjects) {
      notes.push("projects are left out where OpenClaw withholds MEMORY.md; see projectsIn");
    } else if (!belongsToOpenClaw(build, part, workspace)) {
      const field = part.byMessage ? messagePlacement : basePlacement;
      const piece = text.toString("utf8", part.offset, part.offset + part.bytes);
      fields[field] = field in fields ? fields[field] + separator + piece : piece;
    } else if (part.section !== "workspace") {
      notes.push(`${part.path} is left out, since bootstrap files are left to OpenClaw`);
    }
  }
  if (!parts.length) notes.push("its prompt is empty, since no rule matches it");
  return { fields, notes: [...new Set(notes)] };
}
