"""Seeded inputs for the benchmark, and ways to time things."""

import contextlib
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import PROGRAM, ROOT, Site

HERE = Path(__file__).resolve().parent
RELEASE = "3c570bf"  # 0.1.0
WITHOUT_KEEPER = "d1e592e"  # the last commit that had none


def released(commit=RELEASE):
    """The program of a commit, by default the last release, built from the repository's history."""
    folder = ROOT / "build-tools" / commit
    if not (folder / "stage/bin/prismfacet").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(f"git -C {ROOT} archive {commit} | tar x && meson setup build "
                       "--prefix $PWD/stage && meson install -C build",
                       shell=True, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return folder / "stage/bin/prismfacet"


def words(rng, count):
    return ["".join(rng.choices("etaoinshrdlucmfwyp", k=rng.randint(2, 9))) for _ in range(count)]


def prose(size, seed):
    text = " ".join(words(random.Random(seed), size // 4))
    return "\n".join(text[at:at + 79] for at in range(0, size, 79))[:size - 2] + ".\n"


class Bench(contextlib.ExitStack):
    """One scenario. Its mounts and folders go when it ends."""

    def on_one_core(self):
        """Whether a daemon shares its reader's core would outweigh what two mounts differ in."""
        cores = os.sched_getaffinity(0)
        self.callback(os.sched_setaffinity, 0, cores)
        os.sched_setaffinity(0, {min(cores)})

    def fleet(self, agents=30, rules=3, size=4096, **settings):
        """ada gets three files of `size` bytes, and each other agent two of those."""
        site = Site(os.path.realpath(tempfile.mkdtemp(prefix="pf-bench-")))
        self.callback(site.close)
        del site.env["G_SLICE"]
        names = ["ada", *(f"agent-{n}" for n in range(1, agents))]
        scope = {name: {"role": "developer", "position": "lead"} for name in names}
        site.write("ego.json", json.dumps({"agent-scope": scope}, indent=2))
        table = {f"role:other-{n}": "prompts/role.md" for n in range(rules - 3)}
        for name in ["role:developer", "position:lead", "agent-id:ada"]:
            table[name] = f"prompts/{name.split(':')[0]}.md"
            site.write(table[name], prose(size, name))
        site.write("rules.json", json.dumps(table, indent=2, sort_keys=True))
        site.settings(**settings)
        site.prompts = [site.mnt / name / "SYSTEM.md" for name in names]
        return site

    def mounted(self, program=PROGRAM, **options):
        site = self.fleet(**options)
        site.mount(program=program)
        return site

    def busy_cores(self):
        for _ in os.sched_getaffinity(0):
            self.process(["sh", "-c", "while :; do :; done"])

    def process(self, argv, **options):
        child = subprocess.Popen(list(map(str, argv)), stdout=subprocess.PIPE, **options)
        self.callback(child.wait, 30)
        self.callback(child.terminate)
        return child

    def projects(self, count):
        """A mounted fleet, and 2 KB messages that each name one project of 4 KB."""
        site = self.fleet(workspace="workspace")
        rng = random.Random(count)
        names = [f"{word}-{n}" for n, word in enumerate(words(rng, count))]
        rows = "".join(f"| {name} | projects/{name}.md |\n" for name in names)
        site.write("workspace/MEMORY.md", "| Project | File |\n|---|---|\n" + rows)
        messages = []
        for name in rng.sample(names, 20):
            site.write(f"workspace/projects/{name}.md", prose(4096, name))
            messages.append(f"{prose(1000, name + '<')} {name} {prose(1030, name + '>')}")
        site.mount()
        return site, messages


def in_node(cases, rounds=40, block=100, pause_ms=0):
    """The median of each case in µs. timer.mjs says what the cases can be."""
    spec = {"cases": cases, "rounds": rounds, "block": block, "pauseMs": pause_ms}
    done = subprocess.run(["node", HERE / "timer.mjs"], input=json.dumps(spec, default=str),
                          stdout=subprocess.PIPE, text=True, check=True, timeout=600)
    return json.loads(done.stdout)


def in_turns(cases, rounds):
    """The same for Python functions."""
    times = {name: [] for name in cases}
    for _ in range(rounds):
        for name, work in cases.items():
            start = time.perf_counter()
            work()
            times[name].append((time.perf_counter() - start) * 1e6)
    return {name: statistics.median(each) for name, each in times.items()}


def runner(site, *argv):
    """Starts a program as cheaply as Python can, and waits for it."""
    argv = list(map(str, argv))
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]

    def run():
        pid = os.posix_spawnp(argv[0], argv, site.env, file_actions=quiet)
        assert os.waitpid(pid, 0)[1] == 0, argv
    return run
