// Calls `prismfacet hook`, through the script that `prismfacet run` names in PRISMFACET_HOOK.
import { execFile } from "node:child_process";

const TIMEOUT_MS = 30_000;
const MAX_ANSWER_BYTES = 128 * 1024 * 1024;

/**
 * The agent's whole prompt for one turn, and what the user should be told, if anything.
 * @param {{session_id?: string, prompt: string, model?: string}} turn
 * @returns {Promise<{text: string, warning?: string}>}
 */
export async function promptFor(turn) {
  try {
    const output = await new Promise((resolve, reject) => {
      const options = { timeout: TIMEOUT_MS, maxBuffer: MAX_ANSWER_BYTES };
      const child = execFile("/bin/sh", [process.env.PRISMFACET_HOOK ?? ""], options, (error, out) =>
        error ? reject(error) : resolve(out),
      );
      child.stdin?.on("error", () => {}); // its exit status tells more than a closed pipe
      child.stdin?.end(JSON.stringify({ hook_event_name: "UserPromptSubmit", ...turn }));
    });
    const answer = JSON.parse(output);
    return { text: answer.hookSpecificOutput.additionalContext, warning: answer.systemMessage };
  } catch (error) {
    return {
      text: "[prismfacet: your instructions for this turn are missing. Tell the user so before you go on]",
      warning: `prismfacet: the model did not get its instructions: ${error}`,
    };
  }
}
