// The OpenClaw plugin: gives each agent its PrismFacet prompt, on every turn.
import { audienceOf } from "./audience.js";
import { askMount } from "./mount.js";
import { placeParts } from "./parts.js";
import { render } from "./render.js";
import { describeTurn } from "./turn.js";

/**
 * @typedef {typeof DEFAULTS & {home?: string, state?: string}} Settings
 * @typedef {Record<"info" | "warn" | "error", (line: string) => void>} Logger
 * @typedef {import("./turn.js").Request} Request
 * @typedef {import("./parts.js").Prompt} Prompt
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
const NO_RULES =
  "[prismfacet: your operator's rules could not be loaded for this turn. Tell the user so, and " +
  "do nothing that those rules might forbid.]";

/** @param {unknown} error */
const reason = (error) => /** @type {Error} */ (error).message;

/**
 * @param {Settings} settings
 * @param {Logger} logger Hears once of each audience that gets none.
 * @returns {(audience: string) => boolean} Whether that audience gets projects.
 */
function makeProjectPolicy({ projectsIn }, logger) {
  const logged = new Set();
  return (audience) => {
    if (audience === "private" || projectsIn.includes(audience)) return true;
    if (!logged.has(audience))
      logger.info?.(`${ID}: ${audience} conversations get no projects; see projectsIn`);
    logged.add(audience);
    return false;
  };
}

/**
 * @param {Settings} settings
 * @param {Logger} logger
 * @param {() => OpenClawConfig} currentConfig
 * @returns {Hook}
 */
function makeHook(settings, logger, currentConfig) {
  /**
   * Each agent's last turn. Most turns of a conversation have the same prompt as the one before.
   * @type {Map<string, ReturnType<typeof placeParts> & {prompt: Prompt, workspace?: string}>}
   */
  const lastTurns = new Map();
  const getsProjects = makeProjectPolicy(settings, logger);

  /**
   * @param {Request} request
   * @param {Prompt} prompt
   * @param {(note: string) => void} warn Hears of a lasting problem only once.
   */
  function fieldsFor({ agent, turn: { workspace } }, prompt, warn) {
    const last = lastTurns.get(agent);
    if (last?.prompt === prompt && last.workspace === workspace) return last.fields;
    const placed = placeParts(prompt, workspace, settings);
    for (const note of placed.notes) if (!last?.notes.includes(note)) warn(note);
    lastTurns.set(agent, { ...placed, prompt, workspace });
    return placed.fields;
  }

  return async (event, context) => {
    const audience = audienceOf(context, currentConfig());
    const request = describeTurn(event, context, getsProjects(audience));
    const prefix = `${ID}: ${request.agent}:`;
    const warn = (/** @type {string} */ note) => logger.warn(`${prefix} ${note}`);
    if (request.shortened) warn("the message is over 4 MiB, so only its ends are matched");
    try {
      const prompt = await askMount(request, settings).catch((error) => {
        warn(`${settings.mount}: ${reason(error)}; using prismfacet render`);
        return render(request, settings);
      });
      return { ...fieldsFor(request, prompt, warn) };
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
