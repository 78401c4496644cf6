// Node's module hooks for a script router. They serve the router's private copy, and note each file
// that it imports, for the daemon to watch. An older Node runs the hooks on a thread of their own.
import { createHash } from "node:crypto";
import fs from "node:fs";
import module from "node:module";
import { fileURLToPath } from "node:url";
import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";

/** @typedef {{url: string, source: string, format: string}} Copy */
/** @typedef {import("node:worker_threads").MessagePort} Port */

/** @type {{copy: Copy, port: Port}} */
let hooks;
/** @type {Port | undefined} */
let inbox;
/** @type {Set<string>} */
const reported = new Set();
const required = module.createRequire(import.meta.url).cache;

/**
 * @param {string} path
 * @returns {[string, string]} The path, and the SHA-256 of the file or "" if it cannot be read.
 */
function describe(path) {
  try {
    return [path, createHash("sha256").update(fs.readFileSync(path)).digest("hex")];
  } catch {
    return [path, ""];
  }
}

/**
 * Call this before Node reads the file: the daemon then notices any write that comes in between.
 * @param {string} url
 */
function note(url) {
  if (url.startsWith("file:")) hooks.port.postMessage(describe(fileURLToPath(url)));
}

/** @param {{copy: Copy, port: Port}} data */
export function initialize(data) {
  hooks = data;
}

/**
 * A path is noted as written too, since it may be missing for now, or lead through a symlink.
 * @type {(name: string, context: {parentURL?: string}, next: Function) => any}
 */
export function resolve(name, context, next) {
  if (name === hooks.copy.url) return { url: name, shortCircuit: true };
  if (/^(\.{0,2}\/|file:)/.test(name) && context.parentURL?.startsWith("file:")) {
    note(new URL(name, context.parentURL).href);
  }
  return next(name, context);
}

/** @type {(url: string, context: object, next: Function) => any} */
export function load(url, context, next) {
  const { source, format } = hooks.copy;
  if (url === hooks.copy.url) return { source, format, shortCircuit: true };
  note(url);
  return next(url, context);
}

/**
 * Installs the hooks, so that an import of `copy.url` gets `copy.source`.
 * @param {Copy} copy
 */
export function useOwnCopy(copy) {
  const { port1, port2: port } = new MessageChannel();
  inbox = port1;
  if (module.registerHooks) {
    initialize({ copy, port });
    module.registerHooks({ resolve, load });
  } else {
    module.register(import.meta.url, { data: { copy, port }, transferList: [port] });
  }
}

/** @returns {string[]} The path and digest of each file that was imported since the last call. */
export function newImports() {
  /** @type {[string, string][]} */
  const files = [];
  for (let item; inbox && (item = receiveMessageOnPort(inbox)); ) files.push(item.message);
  if (!module.registerHooks) {
    // An older Node keeps require() away from the hooks.
    files.push(...Object.keys(required).filter((path) => !reported.has(path)).map(describe));
  }
  return files.filter(([path]) => !reported.has(path) && reported.add(path)).flat();
}
