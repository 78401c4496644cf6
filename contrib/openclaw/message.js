// Finds the current message in the prompt that OpenClaw builds around it. A mention counts only
// there: not in an earlier message, a time stamp or OpenClaw's own instructions.

const CURRENT_MESSAGE = "\n[Current message - respond to this]\n";
const HISTORY = /\[(Chat messages since your last reply|Recent chat messages) - for context\]$/m;
const CONTEXT_MARK = "⟦openclaw:ctx⟧";

/** "[Mon 2026-01-05 09:00 UTC] ", or the same with a channel and a sender before the time. */
const TIME_STAMP =
  /^\s*\[[^\]\n]{0,300}(Mon|Tue|Wed|Thu|Fri|Sat|Sun) \d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,40}\] */;

/** OpenClaw's own text, in the order in which it is cut out. */
const ADDITIONS = [
  TIME_STAMP,
  // A scheduled run: the job's name, the chat that it came from, and all from the time onwards.
  /^\[cron:[^\n]{0,500}?\] (Recent conversation:\n(.+\n){1,200}\n)?/,
  /^Current time: .*\nReference UTC: .* UTC\n\nThis is an unattended scheduled run\.[^]*/m,
  // A heartbeat has the time alone.
  /^Current time: .*\nReference UTC: .* UTC$/gm,
  // A subagent's task has a preamble and a last line.
  /^\[Subagent Context\] .*|^\[Subagent Task\]$/gm,
  /\nBegin\. Execute the assigned task to completion\.\s*$/,
];

/**
 * Leaves out the blocks that OpenClaw marks as its own, such as the sender and a quoted message.
 * Each is a header and then a JSON fence, or lines up to a blank one. "Context:" runs to the end.
 * @param {string} text
 */
function withoutContextBlocks(text) {
  if (!text.includes(CONTEXT_MARK)) return text;
  const lines = text.split("\n");
  const kept = [];
  for (let at = 0; at < lines.length && lines[at] !== `Context: ${CONTEXT_MARK}`; at++) {
    if (!lines[at].endsWith(` ${CONTEXT_MARK}`)) kept.push(lines[at]);
    else at = lines.indexOf(lines[at + 1] === "```json" ? "```" : "", at + 1);
    if (at < 0) break;
  }
  return kept.join("\n");
}

/** @param {string} text */
function withoutHistory(text) {
  const at = text.lastIndexOf(CURRENT_MESSAGE);
  if (at < 0 || !HISTORY.test(text.slice(0, at))) return text;
  return text.slice(at + CURRENT_MESSAGE.length).replace(/^User: /, "");
}

/** @param {string} prompt */
export function currentMessage(prompt) {
  const latest = withoutContextBlocks(withoutHistory(prompt));
  const message = ADDITIONS.reduce((text, addition) => text.replace(addition, ""), latest);
  return message === prompt ? prompt : message.trim();
}
