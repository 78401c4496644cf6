// Puts what OpenClaw says of a turn into a form that PrismFacet accepts.
import { createHash } from "node:crypto";
import { currentMessage } from "./message.js";

/**
 * @typedef {{prompt?: string, currentUserMessage?: string}} HookEvent
 * @typedef {Partial<Record<"agentId" | "sessionId" | "sessionKey" | "workspaceDir" | "channel" |
 *   "messageProvider" | "modelId" | "modelProviderId" | "trigger" | "chatId" | "senderId",
 *   string>>} HookContext
 * @typedef {{message?: string, workspace?: string, projects: boolean,
 *   context: Record<string, unknown>}} Turn
 * @typedef {{agent: string, session: string, turn: Turn, shortened: boolean}} Request
 */

const MAX_TURN_BYTES = 4 * 1024 * 1024;
const ROOM_FOR_FIELDS = 64 * 1024;
// JSON spends at most six bytes on a UTF-16 unit, so a head and a tail of this length always fit.
const KEPT_UNITS = 300_000;

/** @param {string | undefined} text */
const clean = (text) => text?.toWellFormed().replaceAll("\0", "\uFFFD");

/** @param {string} message */
const fits = (message) =>
  message.length <= 2 * KEPT_UNITS ||
  Buffer.byteLength(JSON.stringify(message)) <= MAX_TURN_BYTES - ROOM_FOR_FIELDS;

/** @param {string} id */
const folderName = (id) =>
  /^\w[\w.:@-]{0,199}$/.test(id) ? id : createHash("sha256").update(id).digest("hex");

/**
 * @param {HookEvent} event
 * @param {HookContext} context
 * @param {boolean} projects Whether the conversation may have any.
 * @returns {Request}
 */
export function describeTurn(event, context, projects) {
  const whole = clean(event.currentUserMessage ?? currentMessage(event.prompt ?? "")) ?? "";
  const shortened = !fits(whole);
  return {
    agent: context.agentId || context.sessionKey?.match(/^agent:([^:]+):/)?.[1] || "main",
    session: folderName(context.sessionId || context.sessionKey || "openclaw"),
    shortened,
    turn: {
      message: shortened
        ? clean(`${whole.slice(0, KEPT_UNITS)}\n${whole.slice(-KEPT_UNITS)}`)
        : whole,
      workspace: clean(context.workspaceDir),
      projects,
      context: {
        channel: clean(context.channel ?? context.messageProvider),
        model: clean(context.modelId),
        provider: clean(context.modelProviderId),
        trigger: clean(context.trigger),
      },
    },
  };
}
