// The pi extension that `prismfacet run` loads. It adds the agent's prompt to the system prompt.
import { promptFor } from "./hook.mjs";

/**
 * @typedef {object} Context
 * @property {{getSessionId(): string}} sessionManager
 * @property {{id: string}} [model]
 * @property {boolean} hasUI
 * @property {{notify(message: string, level: string): void}} ui
 *
 * @typedef {(event: {prompt?: string, systemPrompt: string}, context: Context) => unknown} Handler
 */

/** @param {{on(event: string, handler: Handler): void}} pi */
export default function prismFacet(pi) {
  pi.on("before_agent_start", async (event, context) => {
    const { text, warning } = await promptFor({
      session_id: context.sessionManager.getSessionId(),
      prompt: event.prompt ?? "",
      model: context.model?.id,
    });
    if (warning && context.hasUI) context.ui.notify(warning, "warning");
    else if (warning) console.error(warning);
    return { systemPrompt: `${event.systemPrompt}\n\n${text}` };
  });
}
