// The OpenClaw plugin: gives each agent its PrismFacet prompt, on every turn.
import { execFile } from "node:child_process";
import { audienceOf } from "./audience.js";
import { askMount } from "./mount.js";
import { placeParts } from "./parts.js";
import { describeTurn } from "./turn.js";

/**
 * @typedef {typeof DEFAULTS & {home?: string, state?: string}} Settings
 * @typedef {Record<"warn" | "error", (line: string) => void>} Logger
 * @typedef {import("./turn.js").Request} Request
 * @typedef {import("./audience.js").OpenClawConfig} OpenClawConfig
 * @typedef {(event: import("./turn.js").HookEvent, context: import("./turn.js").HookContext) =>
 *   Promise<Record<string, string>>} Hook
 */

const ID = "prism-facet";
const DEFAULTS = {
  mount: "/mnt/prismfacet",
  command: "prismfacet",
  basePlacement: "appendSystemContext",
  messagePlacement: "prependContext",
  projectsIn: /** @type {string[]} */ ([]),
  deadlineMs: 5000,
};
// With the longest deadlineMs, this stays under the 15 s after which OpenClaw goes on without us.
const RENDER_MS = 7000;
const NO_RULES =
  "[prismfacet: your operator's rules could not be loaded for this turn. Tell the user so, and " +
  "do nothing that those rules might forbid.]";

/** @param {unknown} error */
const reason = (error) => /** @type {Error} */ (error).message;

/**
 * @param {Request} request
 * @param {Settings} settings
 * @returns {Promise<string>} The same JSON as the session's build.json.
 */
function render({ agent, session, turn }, { command, home, state }) {
  const args = ["render", "--json", "--turn", "-", "--session", session];
  if (home) args.push("--home", home);
  if (state) args.push("--state", state);
  return new Promise((resolve, reject) => {
    const child = execFile(
      command,
      [...args, "--", agent],
      { timeout: RENDER_MS, killSignal: "SIGKILL", maxBuffer: Infinity },
      (error, json, complaint) =>
        error ? reject(new Error(complaint.trim() || error.message)) : resolve(json),
    );
    child.stdin?.on("error", () => {}); // if it quits before it reads, its exit says why
    child.stdin?.end(JSON.stringify(turn));
  });
}

/**
 * @param {Settings} settings
 * @param {Logger} logger
 * @param {() => OpenClawConfig} currentConfig
 * @returns {Hook}
 */
function makeHook(settings, logger, currentConfig) {
  /**
   * Each agent's last turn. Most turns of a conversation have the same build as the one before.
   * @type {Map<string, ReturnType<typeof placeParts> &
   *   {json: string, workspace?: string, withProjects: boolean}>}
   */
  const lastTurns = new Map();

  /**
   * @param {Request} request
   * @param {string} json
   * @param {boolean} withProjects
   * @param {(note: string) => void} warn Hears of a lasting problem only once.
   */
  function fieldsFor({ agent, turn: { workspace } }, json, withProjects, warn) {
    const last = lastTurns.get(agent);
    if (last?.json === json && last.workspace === workspace && last.withProjects === withProjects)
      return last.fields;
    const build = JSON.parse(json);
    settings.home ??= build.home; // the default home may not be the one that is mounted
    const placed = placeParts(build, { workspace, withProjects }, settings);
    for (const note of placed.notes) if (!last?.notes.includes(note)) warn(note);
    lastTurns.set(agent, { ...placed, json, workspace, withProjects });
    return placed.fields;
  }

  return async (event, context) => {
    const request = describeTurn(event, context);
    const prefix = `${ID}: ${request.agent}:`;
    const warn = (/** @type {string} */ note) => logger.warn(`${prefix} ${note}`);
    if (request.shortened) warn("the message is over 4 MiB, so only its ends are matched");
    try {
      const json = await askMount(request, settings).catch((error) => {
        warn(`${settings.mount}: ${reason(error)}; using prismfacet render`);
        return render(request, settings);
      });
      const audience = audienceOf(context, currentConfig());
      const withProjects = audience === "private" || settings.projectsIn.includes(audience);
      return { ...fieldsFor(request, json, withProjects, warn) };
    } catch (error) {
      // OpenClaw would answer a throw by running the turn as if all were well.
      logger.error(`${prefix} this turn has no rules: ${reason(error)}`);
      return { [settings.basePlacement]: NO_RULES };
    }
  };
}

/**
 * @param {OpenClawConfig} config
 * @returns {string | undefined} The setting under which OpenClaw would never call our hook.
 */
function blockingSetting({ plugins }) {
  const hooks = plugins?.entries?.[ID]?.hooks;
  if (hooks?.allowConversationAccess !== true) return "allowConversationAccess is not true";
  if (hooks.allowPromptInjection === false) return "allowPromptInjection is false";
}

export default {
  id: ID,
  /**
   * @param {{pluginConfig?: Partial<Settings>, logger: Logger, config?: OpenClawConfig,
   *   runtime?: {config?: {current?: () => OpenClawConfig}},
   *   on: (name: string, hook: Hook) => void}} api
   */
  register(api) {
    const blocked = api.config && blockingSetting(api.config);
    if (blocked)
      api.logger.error(
        `${ID}: agents get no rules: plugins.entries.${ID}.hooks.${blocked}; ` +
          "run prismfacet init --openclaw",
      );
    const settings = { ...DEFAULTS, ...api.pluginConfig };
    const currentConfig = () => api.runtime?.config?.current?.() ?? api.config ?? {};
    api.on("before_prompt_build", makeHook(settings, api.logger, currentConfig));
  },
};
