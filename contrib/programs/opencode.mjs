// The opencode plugin that `prismfacet run` loads. It adds the agent's prompt to the system prompt.
import { promptFor } from "./hook.mjs";

/** @typedef {{type: string, text?: string, synthetic?: boolean}} Part */

/** @param {{client: {tui: {showToast(toast: object): Promise<unknown>}}}} opencode */
export async function PrismFacet({ client }) {
  /** Each session's prompt for its latest message. @type {Map<string | undefined, string>} */
  const prompts = new Map();

  /** @type {(session: string | undefined, prompt: string, model?: string) => Promise<void>} */
  async function takeTurn(session, prompt, model) {
    const { text, warning } = await promptFor({ session_id: session, prompt, model });
    prompts.set(session, text);
    if (!warning) return;
    if (!process.stderr.isTTY || process.argv.includes("run")) console.error(warning);
    client.tui.showToast({ body: { message: warning, variant: "warning" } }).catch(() => {});
  }

  return {
    /**
     * @param {{sessionID: string}} input
     * @param {{message: {model?: {modelID: string}}, parts: Part[]}} output
     */
    async "chat.message"({ sessionID }, { message, parts }) {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      await takeTurn(sessionID, typed.map((part) => part.text).join("\n"), message.model?.modelID);
    },

    /**
     * @param {{sessionID?: string, model?: {id: string}}} input
     * @param {{system: string[]}} output
     */
    async "experimental.chat.system.transform"({ sessionID, model }, { system }) {
      if (!prompts.has(sessionID)) await takeTurn(sessionID, "", model?.id);
      system.push(prompts.get(sessionID) ?? "");
    },
  };
}
