// The thread that touches the mount. It takes one turn at a time, and so may block.
import { readFileSync, statfsSync, statSync, writeFileSync } from "node:fs";
import { parentPort } from "node:worker_threads";

const FUSE_MAGIC = 0x65735546;

/** The device that was last found to be FUSE. Asking that goes to the daemon; a stat does not. */
let knownDevice = -1;

/** @param {{mount: string, request: import("./turn.js").Request}} job */
function exchange({ mount, request: { agent, session, turn } }) {
  const { dev, uid } = statSync(mount);
  // A plain folder, perhaps with a copy of the mount in it, would give old text or none.
  if (dev !== knownDevice && statfsSync(mount).type !== FUSE_MAGIC)
    throw new Error("nothing is mounted there");
  knownDevice = dev;
  const mayNameWorkspace = [0, uid].includes(process.geteuid?.() ?? -1);
  const json = JSON.stringify(mayNameWorkspace ? turn : { ...turn, workspace: undefined });
  const folder = `${mount}/${agent}/sessions/${session}`;
  writeFileSync(`${folder}/turn.json`, Buffer.from(json));
  return readFileSync(`${folder}/build.json`).toString();
}

parentPort?.on("message", (job) => {
  try {
    parentPort?.postMessage({ json: exchange(job) });
  } catch (error) {
    parentPort?.postMessage({ failure: /** @type {Error} */ (error).message });
  }
});
