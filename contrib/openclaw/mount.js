// Takes turns to the mount through threads of our own. Node's shared pool has four threads, so four
// turns on a frozen mount would stop all the gateway's file access; and each call there is a round
// trip, where here the whole turn is one.
import { Worker } from "node:worker_threads";

/**
 * @typedef {import("./turn.js").Request} Request
 * @typedef {{mount: string, question: object, deadline: bigint, wantsHome: boolean}} Job
 * @typedef {{line: string, home?: string}} Reply
 * @typedef {{resolve: (reply: Reply) => void, reject: (error: Error) => void,
 *   timer: NodeJS.Timeout}} Waiter
 */

const LANES = 4;
const IDLE_MS = 10 * 60 * 1000;

/**
 * One thread, started on demand, and the turns that wait for it, oldest first. The thread replies
 * once to each. A turn keeps its place after its deadline, so a late reply reaches no other turn.
 */
class Lane {
  /** @type {Worker | undefined} */
  #worker;
  /** @type {Waiter[]} */
  #waiters = [];
  #overdue = false;
  #idle = setTimeout(() => this.#waiters.length || this.#stop(), IDLE_MS).unref();

  /**
   * @param {Omit<Job, "deadline">} job
   * @param {number} deadlineMs
   * @returns {Promise<Reply>}
   */
  run(job, deadlineMs) {
    return new Promise((resolve, reject) => {
      if (this.#overdue) throw new Error("an earlier turn still has no answer");
      const deadline = process.hrtime.bigint() + BigInt(deadlineMs * 1e6);
      (this.#worker ??= this.#start()).postMessage({ ...job, deadline });
      const timer = setTimeout(() => {
        this.#overdue = true;
        reject(new Error(`no answer in ${deadlineMs} ms`));
      }, deadlineMs);
      this.#waiters.push({ resolve, reject, timer });
      this.#idle.refresh();
    });
  }

  #start() {
    const worker = new Worker(new URL("./worker.js", import.meta.url), { execArgv: [] });
    worker.on("message", (reply) => this.#settle(reply));
    worker.on("error", (error) => {
      this.#stop();
      while (this.#waiters.length) this.#settle({ failure: error.message });
    });
    worker.unref();
    return worker;
  }

  #stop() {
    this.#worker?.terminate();
    this.#worker = undefined;
  }

  /** @param {Reply | {failure: string}} reply */
  #settle(reply) {
    const waiter = this.#waiters.shift();
    clearTimeout(waiter?.timer);
    this.#overdue &&= this.#waiters.length > 0;
    if ("failure" in reply) waiter?.reject(new Error(reply.failure));
    else waiter?.resolve(reply);
  }
}

/** @type {Lane[]} */
const lanes = [];

/**
 * A session keeps to one lane, so that its turns arrive in their order.
 * @param {Request} request
 */
function laneFor({ agent, session }) {
  const sum = Buffer.from(agent + session).reduce((a, b) => a + b, 0);
  return (lanes[sum % LANES] ??= new Lane());
}

/**
 * The last answer for each agent. It spares the mount from sending the same base again, and most
 * turns of a conversation get the very same line.
 * @type {Map<string, {line: string, base: string, baseHash: string,
 *   prompt: import("./parts.js").Prompt}>}
 */
const lastAnswers = new Map();

/**
 * Asks .prismfacet/ask. If the answer is as the agent's last, the result is the same object.
 * @param {Request} request
 * @param {{mount: string, deadlineMs: number, home?: string}} settings A missing home is filled in.
 */
export async function askMount(request, settings) {
  const { agent, session, turn } = request;
  const last = lastAnswers.get(agent);
  const question = { agent, session, have: last?.baseHash, ...turn };
  const job = { mount: settings.mount, question, wantsHome: !settings.home };
  const { line, home } = await laneFor(request).run(job, settings.deadlineMs);
  settings.home ||= home; // the default home may not be the one that is mounted
  if (line === last?.line) return last.prompt;

  const answer = JSON.parse(line);
  if (answer.error) throw new Error(answer.error);
  const base = answer.base ?? last?.base;
  const prompt = { text: base + answer.turn, parts: answer.parts, problems: answer.problems };
  lastAnswers.set(agent, { line, base, baseHash: answer.baseHash, prompt });
  return prompt;
}
