"""Records and reports name who read a prompt."""

import json
import os
import shutil

import pytest
from composing import give_rule
from harness import NODE24


@pytest.fixture(autouse=True)
def mounted(site):
    site.ego(ada={})
    give_rule(site, "One.")
    site.mount()


def readers(site):
    return [(record["program"], record["via"]) for record in site.json("log", "ada")["records"]]


def test_an_unchanged_prompt_is_recorded_once_for_each_program(site):
    for _ in range(2):
        site.sh("""cat ada/SYSTEM.md; grep . ada/SYSTEM.md; cat ada/SYSTEM.md
                   prismfacet render ada; prismfacet exec ada -- /bin/true""")
        site.unmount()
        site.mount()
    assert readers(site) == [("cat", "mount"), ("grep", "mount"), ("bash", "render"),
                             ("true", "exec")]
    lines = site.read("ada", "history.jsonl").splitlines()
    assert [json.loads(line)["uid"] for line in lines] == [os.geteuid()] * 4


def test_a_turn_is_recorded_for_each_program_too(site):
    site.sh("cd ada/sessions/s; echo hi > message; grep -c '' SYSTEM.md; cat SYSTEM.md SYSTEM.md")
    assert readers(site) == [("grep", "mount"), ("cat", "mount")]


def test_a_program_is_not_named_after_its_threads(site):
    node = NODE24 if os.path.exists(NODE24) else shutil.which("node")
    site.command([node, "-e", """const fs = require('fs'), path = 'ada/SYSTEM.md';
        fs.readFileSync(path); fs.readFile(path, () => {});
        new (require('worker_threads').Worker)(`require('fs').readFileSync('${path}')`,
                                               {eval: true})"""], cwd=site.mnt)
    assert readers(site) == [("node", "mount")]


def test_a_script_has_its_own_name_until_it_execs(site):
    script = site.write("a-gateway-with-a-long-name",
                        "#!/bin/sh\nread line < ada/SYSTEM.md; exec cat ada/SYSTEM.md", 0o755)
    site.command([script], cwd=site.mnt)
    assert readers(site) == [(script.name, "mount"), ("cat", "mount")]


def test_a_flood_of_names_is_bounded(site):
    site.sh("for n in {1..40}; do (exec -a name$n cat ada/SYSTEM.md); done")
    assert readers(site)[15:] == [("name16", "mount"), ("(others)", "mount")]


def test_reports_tell_a_grep_from_the_gateway(site):
    site.sh("(exec -a gateway cat ada/SYSTEM.md)")
    site.write("prompts/a.md", "Two.")
    site.sh("grep . ada/SYSTEM.md; cat ada/SYSTEM.md")
    assert "cat (mount), grep (mount), gateway (mount) outdated" in site.run("agents").stdout
    assert "gateway (mount)" in site.run("log").stdout
    assert "-One.\n+Two." in site.run("diff", "ada").stdout
    since = site.json("log", "ada", "--since", "2999-01-01")["records"]
    assert [record["program"] for record in since] == ["grep", "cat"]


def test_a_trial_that_changes_no_byte_counts_as_read(site):
    site.read("ada")
    site.run("trial", "start", "same", "prompts/a.md", "--agents", "ada")
    site.read("ada")
    assert site.json("trial", "list")["trials"][0]["read"] == 1
