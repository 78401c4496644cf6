// Takes turns to the mount through threads of our own. Node's shared pool has four threads, so four
// turns on a frozen mount would stop all the gateway's file access; and each call there is a round
// trip, where here the whole turn is one.
import { Worker } from "node:worker_threads";

/**
 * @typedef {import("./turn.js").Request} Request
 * @typedef {{resolve: (json: string) => void, reject: (error: Error) => void,
 *   timer: NodeJS.Timeout}} Waiter
 */

const LANES = 4;
const IDLE_MS = 10 * 60 * 1000;

/** One thread, started on demand, and the turns that wait for it, oldest first. */
class Lane {
  /** @type {Worker | undefined} */
  #worker;
  /** @type {Waiter[]} */
  #waiters = [];
  #overdue = false;
  #idle = setTimeout(() => this.#waiters.length || this.#stop(), IDLE_MS).unref();

  /**
   * @param {object} job
   * @param {number} deadlineMs
   * @returns {Promise<string>}
   */
  run(job, deadlineMs) {
    return new Promise((resolve, reject) => {
      if (this.#overdue) throw new Error("an earlier turn still has no answer");
      (this.#worker ??= this.#start()).postMessage(job);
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

  /** @param {{json?: string, failure?: string}} reply */
  #settle({ json, failure }) {
    const waiter = this.#waiters.shift();
    clearTimeout(waiter?.timer);
    this.#overdue &&= this.#waiters.length > 0;
    if (json === undefined) waiter?.reject(new Error(failure));
    else waiter?.resolve(json);
  }
}

/** @type {Lane[]} */
const lanes = [];

/**
 * Writes the turn and gives its build.json. A session keeps to one lane, so that its turns cannot
 * come between each other's write and read, even after a deadline has passed.
 * @param {Request} request
 * @param {{mount: string, deadlineMs: number}} settings
 */
export async function askMount(request, { mount, deadlineMs }) {
  if (/^\.|\//.test(request.agent)) throw new Error("that agent id is no folder name");
  const sum = Buffer.from(request.agent + request.session).reduce((a, b) => a + b, 0);
  return (lanes[sum % LANES] ??= new Lane()).run({ mount, request }, deadlineMs);
}
