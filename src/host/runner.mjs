// node runner.mjs FILE ENDING
//
// Runs one JavaScript or TypeScript router, and speaks the protocol of router/wire.h on descriptor
// 3. Standard output is only a log, so nothing that the router prints can reach its answer.
import fs from "node:fs";
import module from "node:module";
import net from "node:net";
import { pathToFileURL } from "node:url";
import { newImports, useOwnCopy } from "./loader.mjs";

const WIRE_FD = 3;
const CODE_FD = 5;
const DECLARES_INPUTS = 1;
const WANTS_TURN = 2;

/** @typedef {{type: string, fields: string[]}} Frame */
/**
 * @typedef {object} Router
 * @property {(context: object) => unknown} resolve
 * @property {boolean} [declaresInputs]
 * @property {boolean} [wantsTurn]
 */

/** @type {(frame: Frame) => void} */
let deliver = () => {};
/** @type {Buffer[]} */
let chunks = [];
let missing = 0;

/**
 * The daemon sends one frame and then waits, so a chunk never holds the start of a second.
 * @param {number} size
 * @param {Uint8Array} buffer
 */
function receive(size, buffer) {
  const chunk = Buffer.from(buffer.subarray(0, size));
  missing = (chunks.length ? missing : 4 + chunk.readUInt32LE(0)) - size;
  chunks.push(chunk);
  if (missing === 0) {
    const body = (chunks.length === 1 ? chunk : Buffer.concat(chunks)).toString("utf8", 4);
    chunks = [];
    deliver({ type: body[0], fields: body.slice(1).split("\0").slice(0, -1) });
  }
  return true;
}

const options = { fd: WIRE_FD, onread: { buffer: Buffer.alloc(65536), callback: receive } };
const wire = new net.Socket(options).on("end", () => process.exit(0));

/**
 * @param {string} type
 * @param {string[]} fields
 */
function send(type, fields) {
  const frame = Buffer.from(`....${type}${fields.map((field) => `${field}\0`).join("")}`);
  frame.writeUInt32LE(frame.length - 4);
  wire.write(frame);
}

/**
 * Sends a frame, and resolves to the next one from the daemon.
 * @param {string} type
 * @param {string[]} fields
 * @returns {Promise<Frame>}
 */
function exchange(type, fields) {
  const imports = type === "H" ? [] : newImports();
  if (imports.length) send("I", imports);
  send(type, fields);
  return new Promise((resolve) => (deliver = resolve));
}

/**
 * Imports the private copy under the file's own name, so that its relative imports work, and as an
 * ES module whatever package.json says.
 * @param {string} path
 * @param {string} ending
 * @returns {Promise<Router>}
 */
async function load(path, ending) {
  const typed = ending === "ts";
  if (!module.register || (typed && !process.features.typescript)) {
    throw `needs Node ${typed ? "22.18" : "18.19"} or later, and this is ${process.version}`;
  }
  const url = pathToFileURL(path).href;
  const source = fs.readFileSync(`/proc/self/fd/${CODE_FD}`, "utf8");
  useOwnCopy({ url, source, format: typed ? "module-typescript" : "module" });

  const router = await import(url);
  if (typeof router.resolve !== "function") throw "it does not export a function named resolve";
  return router;
}

/**
 * @param {unknown} answer
 * @returns {string[]}
 */
function keysOf(answer) {
  const keys = Array.isArray(answer) ? answer : [answer ?? ""];
  if (keys.every((key) => typeof key === "string" && !/[\0\p{Surrogate}]/u.test(key))) {
    return keys.map((key) => key.trim());
  }
  throw "gave an invalid key: resolve() must return text, a list of texts, or nothing";
}

/**
 * @param {Router} router
 * @param {Frame} question
 * @returns {Promise<string[]>}
 */
async function answer(router, { type, fields: [, , ego, context] }) {
  if (type !== "A") return [];
  let open = true;
  /** @type {Promise<unknown>} */
  let reads = Promise.resolve();

  /** @type {(path: string) => Promise<string | null>} */
  const readFile = async (path) => {
    if (!open) throw new Error("readFile() works only during resolve()");
    const reply = reads.then(() => exchange("G", [path, "0"]));
    reads = reply; // the wire carries one at a time
    const { type, fields } = await reply;
    if (type === "F") throw new Error(fields[0]);
    return fields[1] ?? null;
  };
  try {
    return keysOf(await router.resolve({ ...JSON.parse(context), ego, readFile }));
  } finally {
    open = false;
    await reads;
  }
}

/** @type {(error: unknown) => Promise<Frame>} */
const fail = (error) => exchange("F", [String(error).replaceAll("\0", "")]);

/** @param {Router} router */
async function serve(router) {
  const flags = (router.declaresInputs ? DECLARES_INPUTS : 0) | (router.wantsTurn ? WANTS_TURN : 0);
  let question = await exchange("R", [String(flags)]);
  for (;;) question = await answer(router, question).then((keys) => exchange("K", keys), fail);
}

void exchange("H", []);
await load(process.argv[2], process.argv[3]).then(serve, fail);
