"""Under load no read fails or tears, and afterwards the daemon gives back what it took."""

import itertools
import json
import os
import random
import shutil
from functools import partial

import pytest
from harness import ROOT, SANITIZED, descendants, pss_kib, scale, wait_until
from stress import SAVES, busy, edition, editions, peak_kib, save_by_rename, write_rule

AGENTS = [f"agent{i}" for i in range(8)]
MIB = 1024  # in KiB


def footprint(site):
    """The memory leaves out the program's code, whose share depends on who else runs it."""
    pid = site.pid
    return {"descriptors": len(os.listdir(f"/proc/{pid}/fd")), "kib": pss_kib(pid, "Pss_Anon"),
            "threads": len(os.listdir(f"/proc/{pid}/task")), "helpers": len(descendants(pid))}


class Fleet:
    """Every prompt is the parts `common`, `role`, `own` and `team`, whatever else is going on."""

    def __init__(self, site):
        self.site = site
        self.random = random.Random(4)
        self.numbers = itertools.count(1)
        for name in ["common", "role", "own", "team", "deploy"]:
            site.write(f"prompts/{name}.md", edition(name, 0))
            site.write(f"prompts/{name}2.md", edition(name, 1))
        site.rules({"always:always": "prompts/common.md", "role:dev": "prompts/role.md",
                    "role:ops": "prompts/role2.md", "team:red": "prompts/team.md",
                    "mention:deploy": "prompts/deploy.md",
                    **{f"agent-id:{agent}": "prompts/own.md" for agent in AGENTS}})
        site.write("teams.txt", "".join(f"{agent} red\n" for agent in AGENTS))
        sample = (ROOT / "routers/sample.c").read_text()
        self.builds = [site.compile_router(sample, f"team{flag}", flag) for flag in ["-O0", "-O1"]]
        (site.home / "routers").mkdir()
        self.replace_router()
        self.write_ego()

    def read(self, agent):
        with open(self.site.mnt / agent / "SYSTEM.md", "rb") as file:
            size, prompt = os.fstat(file.fileno()).st_size, file.read()
        assert size == len(prompt)
        found = editions(prompt.decode())
        assert list(found) == ["common", "role", "own", "team"]
        return found

    def reader(self, agent):
        newest = 0

        def read_no_older_version():
            nonlocal newest
            before, newest = newest, self.read(agent)["common"]
            assert newest >= before

        return read_no_older_version

    def edit(self):
        number = next(self.numbers)
        self.random.choice(SAVES)(self.site.home / "prompts/common.md", edition("common", number))
        assert self.read(self.random.choice(AGENTS))["common"] == number

    def change_rule(self):
        agent, which = self.random.choice(AGENTS), self.random.randrange(2)
        write_rule(self.site, f"agent-id:{agent}", ["prompts/own.md", "prompts/own2.md"][which])
        assert self.read(agent)["own"] == which

    def write_ego(self):
        which = self.random.randrange(2)
        self.site.ego(**dict.fromkeys(AGENTS, {"role": ["dev", "ops"][which]}))
        return which

    def change_roles(self):
        assert self.write_ego() == self.read(AGENTS[0])["role"]

    def take_turn(self, agent):
        session, asks = f"chat{next(self.numbers)}", self.random.random() < 0.5
        prompt = self.site.turn(agent, session, "deploy now" if asks else {"message": "hello"})
        assert ("deploy" in editions(prompt)) == asks
        shutil.rmtree(self.site.mnt / agent / "sessions" / session)

    def replace_router(self):
        self.builds.reverse()
        shutil.copy(self.builds[0], self.site.home / "routers/team.so")

    def reload(self):
        self.replace_router()
        self.read(AGENTS[1])
        (self.site.mnt / ".prismfacet/reload").write_text("1")

    def inspect(self):
        assert self.site.status()["problems"] == []
        assert set(AGENTS) < set(os.listdir(self.site.mnt))
        editions(json.loads(self.site.read(AGENTS[2], "build.json"))["compiledText"])
        assert "common.md" in self.site.read(AGENTS[3], "explain.txt")

    def actions(self):
        return [*(self.reader(agent) for agent in AGENTS * 4),
                *(partial(self.take_turn, agent) for agent in AGENTS[:3]),
                self.edit, self.change_rule, self.change_roles, self.reload, self.inspect]


@pytest.mark.slow
def test_32_readers_among_edits_turns_and_reloads(site):
    actions = Fleet(site).actions()
    site.mount()
    for action in actions:
        action()
    start = footprint(site)

    with busy(*actions) as load:
        load.last_for(scale(5, 600))
    print(f"{sum(load.rounds[:32])} reads; rounds of the others: {load.rounds[32:]}")

    # What stays is scattered over the heap by then, and keeps some pages that are mostly free.
    allowed = {**start, "kib": float("inf") if SANITIZED else start["kib"] + 2 * MIB}
    try:
        wait_until(lambda: all(footprint(site)[key] <= allowed[key] for key in allowed), 60)
    finally:
        print(f"at the start {start}, at the end {footprint(site)}")
    assert site.errors() == ""


@pytest.mark.slow
def test_the_daemon_leaves_cleanly_in_the_midst_of_load(site):
    actions = Fleet(site).actions()
    for _ in range(scale(3, 30)):
        site.mount()
        with pytest.raises(OSError), busy(*actions) as load:
            wait_until(lambda: min(load.rounds), 60)
            site.unmount()
        assert not site.keeper


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"layout": "openclaw", "workspace": "work/{agent}"}],
                         ids=["rules", "workspaces"])
def test_made_up_agent_ids_stay_under_100_mib(site, settings):
    site.settings(**settings)
    (site.home / "work").mkdir()
    common = site.write("prompts/common.md", edition("common", 0))
    site.rules({"always:always": "prompts/common.md"})
    site.mount()
    for number in range(scale(20_000, 100_000) if settings else 100_000):
        path = f"{site.mnt}/made-up-{number}/SYSTEM.md"
        assert os.stat(path).st_size
        if number % scale(50, 1) == 0:
            os.close(os.open(path, os.O_RDONLY))
    assert "made-up" in site.status()["unknownAgents"][0]
    print(f"peak {peak_kib(site.pid)} KiB")
    assert SANITIZED or peak_kib(site.pid) < 100 * MIB

    save_by_rename(common, edition("common", 1))
    assert site.read("made-up-0").startswith(edition("common", 1))
