"""run.py [SCENARIO]...: times each interface beside its baseline, and prints ratios."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from fleet import (HERE, WITHOUT_KEEPER, Bench, in_node, in_turns, prose, released,  # noqa: E402
                   runner)
from harness import NODE24, PROGRAM, ROOT, descendants, pss_kib  # noqa: E402

SCENARIOS = {}
missed = []
CONSTANT_ROUTER = """#include <prismfacet/router.h>
static int resolve(struct pf_call *call) { call->key(call, "red"); return 0; }
const struct pf_router prismfacet_router = {.abi = PF_ROUTER_ABI, .resolve = resolve};
"""


def scenario(function):
    SCENARIOS[function.__name__] = function


def row(what, ours, beside, theirs, faster=None, within=None, unit="µs"):
    """`faster` and `within` are targets: at least so many times faster, at most so much slower."""
    ratio = f"{theirs / ours:.2f}x as fast" if faster else f"{ours / theirs:.2f}x"
    target = f"≥ {faster}x" if faster else f"≤ {within}x" if within else ""
    if (faster and theirs / ours < faster) or (within and ours / theirs > within):
        missed.append(what)
        target += ", MISSED"
    print(f"| {what} | {ours:,.1f} {unit} | {beside} | {theirs:,.1f} {unit} | {ratio} | {target} |",
          flush=True)


def compose(site):
    return ["compose", site.home, "ada"]


def read(site):
    return ["read", site.prompts[0]]


@scenario
def warm(bench):
    small, large = bench.mounted(), bench.mounted(agents=1000)
    ruled = bench.mounted(rules=100000)
    (small.folder / "floor").mkdir()
    bench.process([ROOT / "build/tests/floor", small.folder / "floor"]).stdout.readline()
    cases = {"30": read(small), "1000": read(large), "rules": read(ruled),
             "base30": compose(small), "base1000": compose(large),
             "floor": ["read", small.folder / "floor/ada/SYSTEM.md"],
             "plain": ["read", small.write("plain.md", small.read("ada"))]}
    t = in_node(cases)
    row("Warm read, 30 agents", t["30"], "in-process", t["base30"], faster=2)
    row("Warm read, 1,000 agents", t["1000"], "in-process", t["base1000"], faster=30)
    row("Do-nothing FUSE server", t["floor"], "in-process, 30 agents", t["base30"])
    row("Warm read, 100,000 rules", t["rules"], "3 rules", t["30"], within=1.25)
    row("Warm read", t["30"], "do-nothing FUSE server", t["floor"], within=1.1)
    row("Warm read", t["30"], "plain file", t["plain"])
    t = in_node({name: cases[name] for name in ["30", "base30", "floor"]}, 20, 20, pause_ms=2)
    row("Warm read after 2 ms idle", t["30"], "in-process", t["base30"])
    row("Warm read after 2 ms idle", t["30"], "do-nothing FUSE server", t["floor"])


@scenario
def busy(bench):
    site, old = bench.mounted(), bench.mounted(released())
    cases = {"now": read(site), "old": read(old), "base": compose(site)}
    for when, timing in [("back to back", (40, 100, 0)), ("after 5 ms idle", (20, 20, 5)),
                         ("both cores busy", (20, 20, 2))]:
        if "busy" in when:
            bench.busy_cores()
        t = in_node(cases, *timing)
        row(f"Warm read, {when}", t["now"], "0.1.0", t["old"], within=1)
        row(f"Warm read, {when}", t["now"], "in-process", t["base"])


@scenario
def conditions(bench):
    bench.on_one_core()
    plain, site = bench.mounted(), bench.fleet()
    site.rules({"role:developer": ["prompts/role.md unless agent-id:sandbox-*",
                                   "prompts/role.md if model:claude-*"],
                "position:lead": "prompts/pos*.md if role:dev*",
                "agent-id:ada": "prompts/agent-id.md"})
    site.run("trial", "start", "new", "prompts/role.md", "--percent", "100", cwd=site.home)
    site.mount()
    assert site.read("ada") == plain.read("ada")
    t = in_node({"with": read(site), "without": read(plain)})
    row("Warm read, conditions and a trial", t["with"], "neither", t["without"], within=1.05)


@scenario
def fleets(bench):
    site = bench.fleet(agents=10000)
    site.sh("git init -q; git add .; git -c user.name=x -c user.email=x commit -qm x; "
            "echo More. >> prompts/role.md", cwd=site.home)
    commands = {"check": [], "agents": [], "render": ["--all", "-o", site.folder / "out"]}
    cases = {"review": runner(site, PROGRAM, "review")}
    for name, more in commands.items():
        cases[name] = runner(site, PROGRAM, name, *more)
        cases[f"old {name}"] = runner(site, released(), "--state", site.folder / "old", name, *more)
    t = {name: time / 1000 for name, time in in_turns(cases, 3).items()}
    for name, faster in [("check", 10), ("agents", 10), ("render", 3)]:
        row(f"`{' '.join([name, *commands[name][:1]])}`, 10,000 agents", t[name], "0.1.0",
            t[f"old {name}"], faster=faster, unit="ms")
    row("`review`, 10,000 agents", t["review"], "`check`", t["check"], within=3, unit="ms")


@scenario
def routers(bench):
    bench.on_one_core()
    sites = {name: bench.fleet() for name in ["none", "declared", "so", "js", "executable"]}
    sample = (ROOT / "routers/sample.c").read_text()
    sites["declared"].compile_router(sample, "routers/team.so")
    sites["declared"].write("teams.txt", "ada red\n")
    sites["so"].compile_router(CONSTANT_ROUTER, "routers/team.so")
    sites["js"].write("routers/team.mjs", "export const resolve = () => 'red';\n")
    script = sites["executable"].write("routers/team", "#!/bin/sh\necho red\n", 0o755)
    for site in sites.values():
        site.mount()
    t = in_node({name: read(site) for name, site in sites.items() if name != "executable"})
    row("Router that declares its inputs", t["declared"], "no router", t["none"], within=1.05)
    row("`.so` router that does not", t["so"], "no router", t["none"], within=2)
    row("JavaScript router", t["js"], "no router", t["none"], within=5)
    site = sites["executable"]
    t = in_turns({"read": site.prompts[0].read_bytes, "spawn": runner(site, script, "ada")}, 500)
    row("Executable router", t["read"], "spawning it", t["spawn"], within=1.5)


@scenario
def turns(bench):
    cases = {}
    for count in [20, 1000, 10000]:
        site, messages = bench.projects(count)
        cases[count] = ["turn", site.mnt / "ada/sessions/s", messages]
        if count < 10000:
            cases[f"base{count}"] = ["composeTurn", site.home, "ada", messages]
    t = in_node(cases, 20, 50)
    row("Turn, 20 projects", t["20"], "in-process", t["base20"], within=1.3)
    row("Turn, 1,000 projects", t["1000"], "in-process", t["base1000"], faster=2)
    row("Turn, 10,000 projects", t["10000"], "20 projects", t["20"], within=1.25)
    for script, text in [("Latin", prose(4000, 1)), ("CJK", "去北京吧，看看项目。" * 133)]:
        session = site.mnt / "ada/sessions/s"
        t = in_node({n: ["turn", session, [text * n]] for n in [100, 1000]}, 3, 2)
        row(f"Turn, 4 MB {script} message", t["1000"], "10 × 400 KB", 10 * t["100"], within=1.5)


@scenario
def ask(bench):
    cases = {}
    for count in [20, 1000]:
        site, messages = bench.projects(count)
        cases[count] = {"ask": ["ask", site.mnt / ".prismfacet/ask", "ada", messages],
                        "base": ["composeTurn", site.home, "ada", messages]}
    for when, timing, targets in [("back to back", (40, 100, 0), {20: 2, 1000: 15}),
                                  ("after 5 ms idle", (20, 20, 5), {20: 1}),
                                  ("both cores busy", (20, 20, 2), {})]:
        if "busy" in when:
            bench.busy_cores()
        for count, pair in cases.items():
            t = in_node(pair, *timing)
            row(f"`ask`, {count:,} projects, {when}", t["ask"], "in-process", t["base"],
                faster=targets.get(count))


@scenario
def layouts(bench):
    bench.on_one_core()
    plain = bench.mounted(size=8192)
    site = bench.fleet(layout="openclaw", workspace="workspace")
    for name in ["AGENTS", "SOUL", "TOOLS", "IDENTITY", "USER", "MEMORY"]:
        site.write(f"workspace/{name}.md", prose(2032, name))
    site.mount()
    t = in_node({"openclaw": read(site), "plain": read(plain)})
    row("Warm read, `openclaw` layout", t["openclaw"], "`default`, same size", t["plain"],
        within=1.05)
    busy = "while :; do echo >> log; : > new; rm new; sleep 0.001; done"
    bench.process(["sh", "-c", busy], cwd=site.home / "workspace")
    t = in_node({"busy": read(site), "plain": read(plain)})
    row("Warm read, busy workspace", t["busy"], "quiet home", t["plain"])


@scenario
def edits(bench):
    for what, size, block in [("12 KB", 4096, 25), ("1 MB", 350000, 3)]:
        site = bench.mounted(size=size)
        other = bench.fleet(size=size)
        t = in_node({
            "edit": ["readAfterEdit", site.prompts[0], site.home / "prompts/role.md"],
            "base": ["composeAfterEdit", other.home, "ada", other.home / "prompts/role.md"],
        }, 20, block)
        row(f"First read after an edit, {what}", t["edit"], "in-process", t["base"], within=2)
    t = in_node({"read": read(site), "base": compose(site)}, 20, 10)
    row("Warm read, 1 MB", t["read"], "in-process", t["base"])
    site = bench.mounted(agents=1000)
    t = in_node({"edit": ["readAll", site.prompts, site.home / "prompts/role.md"],
                 "base": compose(site)}, 5, 1)
    row("Edit shared by 1,000 agents, per agent", t["edit"] / 1000, "in-process", t["base"])


@scenario
def writes(bench):
    for count, block in [(3, 20), (100000, 5)]:
        site = bench.mounted(rules=count)
        texts = ["prompts/role.md\n", "prompts/position.md\n"]
        site.sh("echo prompts/role.md > rules/role:new")
        t = in_node({"write": ["write", site.mnt / "rules/role:new", texts],
                     "bare": ["replace", site.home / "bare.json", site.home / "rules.json"]},
                    30, block)
        row(f"Rule write among {count:,}", t["write"], "bare durable replace", t["bare"],
            within=2)


@scenario
def crowds(bench):
    site = bench.mounted(agents=10000)
    start = time.perf_counter()
    for path in site.prompts[1:2001]:
        path.read_bytes()
    cold = (time.perf_counter() - start) * 1e6 / 2000
    t = in_node({"each": ["readEach", site.prompts], "one": read(site)}, 30, 1000)
    row("Cold read, 10,000 agents", cold, "in-process", in_node({0: compose(site)}, 5, 5)["0"])
    row("Warm read, 10,000 agents in turn", t["each"], "one agent", t["one"])
    for path in site.prompts:
        (site.folder / "real" / path.parent.name).mkdir(parents=True)
    t = in_turns({"ours": runner(site, "ls", "-l", site.mnt),
                  "real": runner(site, "ls", "-l", site.folder / "real")}, 5)
    row("`ls -l`, 10,000 agents", t["ours"] / 1000, "real folders", t["real"] / 1000, unit="ms")

    site = bench.mounted()
    with ThreadPoolExecutor(8) as pool:
        def eight(case):
            start = time.perf_counter()
            list(pool.map(lambda _: in_node({0: case}, 9, 2000), range(8)))
            return (time.perf_counter() - start) * 1e6 / (8 * 20000)
        row("Eight readers at once, per read", eight(read(site)), "in-process",
            eight(compose(site)))


@scenario
def commands(bench):
    site = bench.fleet()
    t = in_turns({"render": runner(site, PROGRAM, "render", "ada"),
                  "node": runner(site, "node", HERE / "baseline.mjs", site.home, "ada")}, 60)
    row("`render`", t["render"] / 1000, "starting Node", t["node"] / 1000, faster=5, unit="ms")

    def cases(agents):
        site = bench.fleet(agents=agents, rules=10 * agents)
        table = {f"agent-id:new-{n}": "prompts/role.md" for n in range(10 * agents)}
        importer = bench.fleet()
        source = importer.write("new.json", table)
        fresh = itertools.count()

        def run_import():
            importer.rules({})
            runner(importer, PROGRAM, "--state", importer.folder / str(next(fresh)), "rules",
                   "import", source)()
        return {"`check`": runner(site, PROGRAM, "check"),
                "`render --all`": runner(site, PROGRAM, "render", "--all", "-o", site.mnt),
                "`rules import`": run_import}

    small, large = in_turns(cases(1000), 3), in_turns(cases(10000), 3)
    for name in small:
        row(f"{name}, 10,000 agents and 100,000 rules", large[name] / 1000, "10 × a tenth",
            small[name] / 100, within=1.5, unit="ms")


@scenario
def hook(bench):
    site = bench.fleet(workspace="workspace")
    site.write("workspace/MEMORY.md", "| Project | File |\n|---|---|\n" + "".join(
        f"| p{n} | p{n}.md |\n" for n in range(20)))
    site.write("workspace/p7.md", prose(4000, 7))
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "s",
                        "prompt": "How is p7?"}).encode()

    def call(*argv):
        return lambda: subprocess.run(argv, env=site.env, input=event, check=True,
                                      stdout=subprocess.PIPE).stdout
    cases = {"hook": call(PROGRAM, "hook", "ada"),
             "node": call("node", HERE / "hook.mjs", site.home, "ada")}
    assert json.loads(cases["hook"]()) == json.loads(cases["node"]())
    t = in_turns(cases, 60)
    row("`hook`, 20 projects", t["hook"] / 1000, "a Node script", t["node"] / 1000, faster=10,
        unit="ms")


@scenario
def mcp(bench):
    for count, rounds in [(3, 50), (100000, 5)]:
        site = bench.fleet(rules=count)
        server = bench.process([PROGRAM, "mcp"], env=site.env, stdin=subprocess.PIPE)

        def call(name, **arguments):
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                       "params": {"name": name, "arguments": arguments}}
            server.stdin.write(json.dumps(request).encode() + b"\n")
            server.stdin.flush()
            assert server.stdout.readline().endswith(b'"isError":false}}\n')

        t = in_turns({"list": lambda: call("list"), "test": lambda: call("test", agent="ada"),
                      "cli list": runner(site, PROGRAM, "rules", "list"),
                      "cli test": runner(site, PROGRAM, "rules", "test", "--agent", "ada")}, rounds)
        for name in ["list", "test"]:
            row(f"MCP `{name}`, {count:,} rules", t[name] / 1000, "the command",
                t[f"cli {name}"] / 1000, within=1, unit="ms")


@scenario
def plugin(bench):
    from clients.install import openclaw_package
    site = bench.mounted(size=8192)
    done = site.command([NODE24, HERE / "plugin.mjs", site.mnt, "ada", openclaw_package()],
                        timeout=600)
    t = json.loads(done.stdout)
    row("Plugin's hook, 24 KB", t["hook"], "OpenClaw's loader", t["loader"], faster=2)


def longest_read_across(site, event):
    """In ms, while each agent is read in turn."""
    longest = 0
    time.sleep(1.5)  # a daemon stores its records once a second
    with ThreadPoolExecutor(1) as pool:
        happened = pool.submit(event)
        for path in itertools.chain(itertools.takewhile(lambda _: not happened.done(),
                                                        itertools.cycle(site.prompts)),
                                    site.prompts):
            start = time.perf_counter()
            path.read_bytes()
            longest = max(longest, time.perf_counter() - start)
        happened.result()
    return longest * 1000


@scenario
def keeper(bench):
    site = bench.mounted(agents=1000)
    site.may_restart = True
    longest_read_across(site, lambda: None)
    for what, event in [("crash", site.crash), ("restart", runner(site, PROGRAM, "restart"))]:
        row(f"Longest read across a {what} (worst of 10), 1,000 agents",
            max(longest_read_across(site, event) for _ in range(10)), "the limit", 50, within=1,
            unit="ms")
    old = released(WITHOUT_KEEPER)
    bench.on_one_core()
    t = in_node({"with": read(bench.mounted()), "without": read(bench.mounted(old))})
    row("Warm read", t["with"], "with no keeper", t["without"], within=1.05)


@scenario
def footprint(bench):
    for agents in [1000, 30]:
        site = bench.mounted(agents=agents)
        for path in site.prompts:
            path.read_bytes()
        time.sleep(2)  # the daemon gives freed memory back once a second
        pss = sum(map(pss_kib, [site.keeper.pid, *descendants(site.keeper.pid)])) / 1024
        row(f"All processes (PSS), {agents:,} agents", pss, "the limit", 15, within=1, unit="MiB")
        site.unmount()

    def unmount():
        runner(site, PROGRAM, "unmount")()
        shutil.rmtree(site.state)
    t = in_turns({"mount": runner(site, PROGRAM, "mount", site.mnt), "unmount": unmount}, 9)
    row("`mount`, with a new state", t["mount"] / 1000, "the limit", 100, within=1, unit="ms")


def main(names):
    os.umask(0o022)
    if not set(names) <= set(SCENARIOS):
        sys.exit(f"The scenarios are: {' '.join(SCENARIOS)}")
    print("| What | Median | Beside | Median | Ratio | Target |\n|---|--:|---|--:|---|---|")
    for name in names or SCENARIOS:
        with Bench() as bench:
            SCENARIOS[name](bench)
    print(f"\nTargets missed: {'; '.join(missed) or 'none'}")


if __name__ == "__main__":
    main(sys.argv[1:])
