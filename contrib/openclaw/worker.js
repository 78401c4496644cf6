// The thread that touches the mount. It takes one turn at a time, and so may block.
import { closeSync, openSync, readFileSync, readSync, realpathSync } from "node:fs";
import { statfsSync, statSync, writeFileSync } from "node:fs";
import { parentPort } from "node:worker_threads";

const FUSE_MAGIC = 0x65735546;
const NEWLINE = 0x0a;
// A mount with an open descriptor cannot be unmounted, so one serves only a burst of turns.
const HOLD_MS = 2;

/** The device that was last found to be FUSE. Asking that goes to the daemon; a stat does not. */
let knownDevice = -1;
/** @type {{fd: number, mount: string, mayNameWorkspace: boolean, timer: NodeJS.Timeout} | null} */
let held = null;
const chunk = Buffer.alloc(32 * 1024);

/** @param {string} mount */
function open(mount) {
  const { dev, uid } = statSync(mount);
  // A plain folder, perhaps with a copy of the mount in it, would give old text or none.
  if (dev !== knownDevice && statfsSync(mount).type !== FUSE_MAGIC)
    throw new Error("nothing is mounted there");
  knownDevice = dev;
  return {
    fd: openSync(`${mount}/.prismfacet/ask`, "r+"),
    mount,
    mayNameWorkspace: [0, uid].includes(process.geteuid?.() ?? -1),
    timer: setTimeout(close, HOLD_MS),
  };
}

function close() {
  if (!held) return;
  const { fd, timer } = held;
  held = null;
  clearTimeout(timer);
  try {
    closeSync(fd);
  } catch {
    // A dead mount may report an error, but the descriptor is closed all the same.
  }
}

/** @param {number} fd */
function readLine(fd) {
  const earlier = [];
  for (;;) {
    const piece = chunk.subarray(0, readSync(fd, chunk));
    if (!piece.length) throw new Error("the answer was cut off");
    if (piece.at(-1) === NEWLINE)
      return (earlier.length ? Buffer.concat([...earlier, piece]) : piece).toString();
    earlier.push(Buffer.from(piece));
  }
}

/** @param {import("./mount.js").Job} job */
function exchange({ mount, question, deadline }) {
  // By now the turn has gone to `render`, and must not follow later ones into its conversation.
  if (process.hrtime.bigint() > deadline) throw new Error("no answer before the deadline");
  if (held?.mount !== mount) close();
  try {
    held ??= open(mount);
    const allowed = held.mayNameWorkspace ? question : { ...question, workspace: undefined };
    writeFileSync(held.fd, `${JSON.stringify(allowed)}\n`);
    return readLine(held.fd);
  } catch (error) {
    close(); // and with it whatever is left of this turn
    throw error;
  }
}

/**
 * A daemon that dies takes the turns under way with it, but the one that replaces it can answer.
 * @param {import("./mount.js").Job} job
 */
function ask(job) {
  try {
    return exchange(job);
  } catch {
    return exchange(job);
  }
}

/**
 * The kernel's mount table has the home as the mount's source, where any user may read it.
 * @param {string} mount
 */
function homeOf(mount) {
  const decode = (/** @type {string} */ field) =>
    field.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(parseInt(octal, 8)));
  const folder = realpathSync(mount);
  const rows = readFileSync("/proc/self/mounts", "utf8").split("\n");
  return rows.map((row) => row.split(" ").map(decode)).findLast((row) => row[1] === folder)?.[0];
}

parentPort?.on("message", (/** @type {import("./mount.js").Job} */ job) => {
  try {
    const line = ask(job);
    parentPort?.postMessage({ line, home: job.wantsHome ? homeOf(job.mount) : undefined });
  } catch (error) {
    parentPort?.postMessage({ failure: /** @type {Error} */ (error).message });
  }
});
