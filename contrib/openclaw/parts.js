// Sorts the parts of a prompt into the fields of the hook's result.
import { basename, resolve } from "node:path";

/**
 * @typedef {{section: string, offset: number, bytes: number, byMessage?: boolean,
 *   inWorkspace?: boolean, files?: string[]}} Part
 * @typedef {{text: string, parts: Part[], problems: string[]}} Prompt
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
 * @param {Part} part
 * @param {string | undefined} workspace
 */
function bootstrapFileIn({ section, inWorkspace, files = [] }, workspace) {
  if (!inWorkspace) return undefined;
  return files.find((path) => {
    const name = basename(path);
    if (!BOOTSTRAP_FILES.includes(name)) return false;
    return section !== "projects" || !workspace || resolve(workspace, name) === resolve(path);
  });
}

/**
 * @param {Prompt} prompt
 * @param {string | undefined} workspace
 * @param {{basePlacement: string, messagePlacement: string}} placements
 * @returns {{fields: Record<string, string>, notes: string[]}} `notes` are for the log.
 */
export function placeParts({ text, parts, problems }, workspace, placements) {
  const bytes = Buffer.from(text);
  const [first, second] = parts;
  const separator = second ? bytes.toString("utf8", first.offset + first.bytes, second.offset) : "";

  /** @type {Record<string, string>} */
  const fields = {};
  const notes = [...problems];
  for (const part of parts) {
    if (part.inWorkspace && part.section === "workspace") continue;
    const withheld = bootstrapFileIn(part, workspace);
    if (withheld) {
      notes.push(`${withheld} is left out, since bootstrap files are left to OpenClaw`);
      continue;
    }
    const field = part.byMessage ? placements.messagePlacement : placements.basePlacement;
    const piece = bytes.toString("utf8", part.offset, part.offset + part.bytes);
    fields[field] = field in fields ? fields[field] + separator + piece : piece;
  }
  if (!parts.length) notes.push("its prompt is empty, since no rule matches it");
  return { fields, notes: [...new Set(notes)] };
}
