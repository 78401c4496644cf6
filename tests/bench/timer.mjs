// Reads {cases: {name: [kind, ...arguments]}, rounds, block, pauseMs} and prints each case's median
// in microseconds. The cases take turns, a block at a time, so that all meet the same noise.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { dirname } from "node:path";
import { composer, projectAdder, record } from "./baseline.mjs";

const read = (path) => fs.readFileSync(path, "utf8");
let serial = 0;

function edit(path) {
  const text = read(path).slice(0, -11);
  return () => fs.writeFileSync(path, `${text}${String(serial++).padStart(10, "0")}\n`);
}

function syncAndClose(fd) {
  fs.fsyncSync(fd);
  fs.closeSync(fd);
}

// Each kind gives the work to time, and perhaps a step before it that is not timed.
const kinds = {
  read: (path) => [() => read(path)],
  readEach: (paths) => [() => read(paths[serial++ % paths.length])],
  readAll: (paths, source) => [() => paths.map(read), source && edit(source)],
  compose: (home, agent) => [composer(home, agent)],
  readAfterEdit: (path, source) => [() => read(path), edit(source)],
  composeAfterEdit(home, agent, source) {
    const compose = composer(home, agent);
    return [() => record(`${home}/../log.jsonl`, compose), edit(source)];
  },
  turn: (session, messages) => [
    () => {
      fs.writeFileSync(`${session}/message`, messages[serial++ % messages.length]);
      return read(`${session}/SYSTEM.md`);
    },
  ],
  // It gives the whole prompt, as the baseline does, from a base that it keeps.
  ask(path, agent, messages) {
    const fd = fs.openSync(path, "r+");
    const buffer = Buffer.alloc(20480);
    let have, base;
    return [
      () => {
        const message = messages[serial++ % messages.length];
        fs.writeSync(fd, JSON.stringify({ agent, session: "s", message, have }) + "\n");
        let size = 0;
        do size += fs.readSync(fd, buffer, size, buffer.length - size);
        while (buffer[size - 1] !== 10 && size < buffer.length);
        const answer = JSON.parse(buffer.toString("utf8", 0, size));
        if (answer.error) throw new Error(answer.error);
        have = answer.baseHash;
        base = answer.base ?? base;
        return base + answer.turn;
      },
    ];
  },
  composeTurn(home, agent, messages) {
    const compose = composer(home, agent);
    const addProjects = projectAdder(`${home}/workspace`);
    const next = () => messages[serial++ % messages.length];
    const turn = (sources) => compose(sources) + addProjects(next(), sources);
    return [() => record(`${home}/../log.jsonl`, turn)];
  },
  write: (path, texts) => [() => fs.writeFileSync(path, texts[serial++ % texts.length])],
  replace(path, like) {
    const bytes = fs.readFileSync(like);
    return [
      () => {
        const fd = fs.openSync(`${path}.new`, "w");
        fs.writeFileSync(fd, bytes);
        syncAndClose(fd);
        fs.renameSync(`${path}.new`, path);
        syncAndClose(fs.openSync(dirname(path), "r"));
      },
    ];
  },
  spawn: (program, ...args) => [() => spawnSync(program, args)],
};

const { cases, rounds, block, pauseMs } = JSON.parse(read(0));
const runs = Object.entries(cases).map(([name, [kind, ...args]]) => {
  const [work, before] = kinds[kind](...args);
  return { name, work, before, times: [], serial: 0 };
});
const sleeper = new Int32Array(new SharedArrayBuffer(4));
for (let round = -1; round < rounds; round++) {
  for (const run of runs) {
    serial = run.serial;
    for (let i = 0; i < block; i++) {
      run.before?.();
      if (pauseMs) Atomics.wait(sleeper, 0, 0, pauseMs);
      const start = performance.now();
      run.work();
      if (round >= 0) run.times.push((performance.now() - start) * 1000);
    }
    run.serial = serial;
  }
}
const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];
console.log(JSON.stringify(Object.fromEntries(runs.map((run) => [run.name, median(run.times)]))));
