// Tells the conversations from which OpenClaw withholds MEMORY.md, and so we withhold projects.

/**
 * @typedef {"private" | "group" | "channel" | "cron" | "subagent"} Audience
 * @typedef {{scope?: string, groupScope?: string}} Scopes
 * @typedef {{session?: Scopes, bindings?: {session?: Scopes}[],
 *   plugins?: {entries?: Record<string, {hooks?: Record<string, unknown>}>}}} OpenClawConfig
 */

/**
 * What follows "agent:ID:" in a session key. A channel and an account may precede the kind of chat.
 * @type {[RegExp, Audience][]}
 */
const SESSION_KEYS = [
  [/^cron:/, "cron"],
  [/^subagent:/, "subagent"],
  [/^([^:]+:){0,2}group:|@g\.us$/, "group"],
  [/^([^:]+:){0,2}channel:|:guild-[^:]+:channel-/, "channel"],
  [/^([^:]+:){0,2}(direct|dm):/, "private"],
];

/** @param {OpenClawConfig} config */
const sendsGroupsToMainSession = (config) =>
  [config, ...(config.bindings ?? [])].some(
    ({ session }) => session?.scope === "global" || session?.groupScope === "main",
  );

/**
 * @param {import("./turn.js").HookContext} context
 * @param {OpenClawConfig} config
 * @returns {Audience}
 */
export function audienceOf({ sessionKey = "", chatId, senderId }, config) {
  const rest = sessionKey.trim().toLowerCase().replace(/^agent:[^:]+:/, "");
  const named = SESSION_KEYS.find(([pattern]) => pattern.test(rest));
  if (named) return named[1];
  // The key no longer tells a group from a direct chat. Only a chat with the sender is surely one.
  const mayBeGroup = senderId && chatId !== senderId && sendsGroupsToMainSession(config);
  return mayBeGroup ? "group" : "private";
}
