"""Routers that work: the shipped ones, drop-ins of each kind, and the examples of the manual."""

import json
import re

import pytest
from dropins import FILES, RED, RULES, drop_in, prepare, report
from harness import NODE24, PREFIX, ROOT, descendants
from smallhome import is_marker, problems


@pytest.fixture(autouse=True)
def prepared(site):
    prepare(site)


def name_prompts(site, *rules):
    """Gives each rule a prompt that holds its name."""
    site.rules({rule: str(site.write(f"prompts/{n}.md", rule)) for n, rule in enumerate(rules)})


def test_rules_go_by_router_then_by_key_and_unlisted_routers_follow_by_name(site):
    rules = ["always:always", "role:z", "role:a", "position:lead", "agent-id:ada",
             "area:north", "team:red"]
    name_prompts(site, *rules)
    site.ego(ada={"position": "lead", "role": ["z", "none", "a", "z"], "area": "north"})
    site.settings(egoFields=["role", "position", "area"])
    drop_in(site, "sh", RED["sh"])
    site.mount()
    assert site.read("ada").split() == rules
    site.settings(egoFields=["role"], order=["team", "agent-id"])
    assert site.read("ada").split() == ["team:red", "agent-id:ada", *rules[:3]]


def test_the_ego_file_is_optional_and_is_looked_for_in_the_users_home(site):
    name_prompts(site, "always:always", "role:developer")
    (site.home / "prismfacet.json").unlink()
    site.mount()
    assert (site.read("ada"), problems(site)) == ("always:always\n", "")
    site.sh("mkdir .openclaw; cp home/ego.json .openclaw", cwd=site.folder)
    assert site.read("ada").split() == ["always:always", "role:developer"]
    site.sh("rm -r .openclaw", cwd=site.folder)
    assert site.read("ada").split() == ["always:always", "role:developer"]
    assert "ego.json: no such file" in problems(site)


def test_one_agents_wrong_ego_entry_hurts_no_other(site):
    name_prompts(site, "role:developer")
    site.ego(ada={"role": "developer"}, bob={"role": 7}, eve={"role": "a\nb"}, kim={"role": None})
    site.mount()
    assert (site.read("ada"), site.read("kim")) == ("role:developer\n", "")
    assert is_marker(site.read("bob")) and is_marker(site.read("eve"))
    assert re.search(r"ego\.json:1:\d+: expected a string", problems(site))


@pytest.mark.parametrize("kind, name, body", [
    ("c", "so", """puts("blue?"); fputs("log", stderr);
        if (!strcmp(call->agent, "a d'a")) call->key(call, "blue"), call->key(call, "red");"""),
    ("js", "node", """console.log("blue?"); fs.writeSync(1, "\\0"); console.error("log");
        if (agentId === "a d'a") return ["blue", "red"];"""),
    ("sh", "executable", """echo log >&2
        [ "$1" != "a d'a" ] || printf 'blue\\r\\n\\nred'"""),
], ids=list(FILES))
def test_a_router_gives_several_keys_or_none_and_what_it_logs_is_no_answer(site, kind, name, body):
    drop_in(site, kind, body)
    site.mount()
    assert (site.read("a d'a"), site.read("bob"), problems(site)) == ("C\n\nB\n", "", "")
    assert site.run("render", "a d'a").stdout == "C\n\nB\n"
    router = report(site)
    assert (router["kind"], router["state"], router["file"]) == (name, "ok", FILES[kind])
    assert router["calls"] >= 2 and 0 < router["meanUs"] <= router["maxUs"]
    assert "log" in router["log"] and not router.get("lastError")
    assert re.search(rf"team +{name} +ok +\d+ .* {FILES[kind]}", site.run("status").stdout)


@pytest.mark.parametrize("kind, body", [
    ("c", 'call->key(call, access("moved", F_OK) ? "red" : "blue");'),
    ("js", 'return fs.existsSync("moved") ? "blue" : "red";'),
    ("sh", "[ -e moved ] && echo blue || echo red"),
], ids=list(FILES))
def test_a_router_runs_once_for_every_read(site, kind, body):
    drop_in(site, kind, body)
    site.mount()
    assert site.read("ada") == "B\n"
    site.write("moved", "")
    assert site.read("ada") == "C\n"
    calls = report(site)["calls"]
    assert [site.read("ada") for _ in range(5)] == ["C\n"] * 5
    assert report(site)["calls"] == calls + 5


@pytest.mark.parametrize("kind, pieces", [
    ("c", {"members": ".flags = PF_ROUTER_DECLARES_INPUTS", "body": """struct pf_file file;
        int found = call->read(call, "key", &file);
        if (found <= 0) return found;
        call->key(call, file.text);"""}),
    ("js", {"top": "export const declaresInputs = true;", "body": 'return readFile("key");'}),
])
def test_an_answer_from_declared_inputs_is_reused_until_one_changes(site, kind, pieces):
    drop_in(site, kind, **pieces)
    site.mount()
    assert site.read("ada") == ""
    for calls, (key, prompt) in enumerate([("red", "B\n"), ("blue", "C\n")], 2):
        site.write("key", key)
        assert [site.read("ada") for _ in range(5)] == [prompt] * 5
        assert report(site)["calls"] == calls
    site.write("key", b"\xff")
    assert site.read("ada") == "C\n"
    assert "key: line 1" in problems(site)


@pytest.mark.parametrize("kind, pieces", [
    ("c", {"members": ".flags = PF_ROUTER_WANTS_TURN", "body": "call->key(call, call->message);"}),
    ("js", {"top": "export const wantsTurn = true;", "body": "return turn.message;"}),
    ("sh", {"top": "# prismfacet: wants-turn", "body": "grep -o -e red -e blue"}),
])
def test_a_router_that_asks_for_the_turn_adds_to_turns_only(site, kind, pieces):
    drop_in(site, kind, **pieces)
    site.mount()
    assert [site.turn("ada", "chat", {"message": key}) for key in ("red", "blue")] == ["B\n", "C\n"]
    assert (site.read("ada"), problems(site)) == ("", "")


def test_an_executable_gets_the_id_and_the_context_and_none_of_our_descriptors(site):
    drop_in(site, "sh", 'printf %s "$1" > id; cat > context; ls -l /proc/$$/fd > descriptors')
    site.mount()
    agent = '-n "é" $HOME \\'
    site.read(agent)
    assert (site.home / "id").read_text() == agent
    assert json.loads((site.home / "context").read_text()) == {"agentId": agent, "router": "team"}
    assert not re.search("fuse|inotify|socket|\\.db", (site.home / "descriptors").read_text())


@pytest.mark.parametrize("ending, node", [("ts", NODE24), ("mjs", NODE24), ("js", "node")])
def test_a_script_stays_alive_between_reads_and_can_import(site, ending, node):
    site.env["PRISMFACET_NODE"] = node
    site.write("package.json", {"type": "commonjs"})
    site.write("routers/lib/keys.mjs", 'export const keys = ["red", "blue"];')
    drop_in(site, "js", "return keys[Number(calls++ > 2)];", target=f"routers/team.{ending}",
            top='import { keys } from "./lib/keys.mjs"; let calls = 0;')
    site.mount()
    helpers = descendants(site.pid)
    assert [site.read("ada") for _ in range(4)] == ["B\n"] * 3 + ["C\n"]
    assert set(descendants(site.pid)) == set(helpers)


EGO_FIELD = """
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
interface Context { agentId: string }
export function resolve(context: Context): string {
  const ego = JSON.parse(readFileSync(`${homedir()}/.openclaw/ego.json`, "utf8"));
  console.log(`[FIELD] ${context.agentId}`);
  return (ego["agent-scope"][context.agentId]?.FIELD as string) ?? "";
}
"""


def mount_plugin_folder(site):
    """The OpenClaw plugin's layout: absolute paths, TypeScript routers and no settings."""
    rules = ["role:developer", "position:lead", "agent-id:ada"]
    name_prompts(site, *rules)
    site.write("../.openclaw/ego.json",
               {"agent-scope": {"ada": {"role": "developer", "position": "lead"}}})
    site.write("../plugin/rules.json", site.stored_rules())
    for field in "role", "position":
        site.write(f"../plugin/routers/{field}.ts", EGO_FIELD.replace("FIELD", field))
    site.write("../plugin/routers/agent-id.ts",
               "export const resolve = async (c: { agentId: string }) => c.agentId;")
    listing = "find plugin -printf '%p %s %T@\\n'"
    before = site.sh(listing, cwd=site.folder).stdout
    site.mount("--home", site.folder / "plugin")
    assert (site.read("ada").split(), site.read("bob"), problems(site)) == (rules, "", "")
    assert site.sh(listing, cwd=site.folder).stdout == before
    return {report(site, rule.split(":")[0])["kind"] for rule in rules}


def test_a_folder_of_the_openclaw_plugin_mounts_unchanged(site):
    assert mount_plugin_folder(site) == {"node"}
    assert site.sh("ls").stdout.split() == ["ada", "rules"]


@pytest.mark.parametrize("node", ["absent", "untyped"])
def test_without_a_fit_node_the_shipped_namesakes_stay_in_force(site, node):
    site.write("untyped", f'#!/bin/sh\nexec {NODE24} --no-experimental-strip-types "$@"', 0o755)
    site.env["PRISMFACET_NODE"] = str(site.home / node)
    assert mount_plugin_folder(site) == {"shipped"}
    checked = site.run("check", "--home", "plugin", status=None).stdout
    assert "routers/role.ts: needs Node" in checked


def test_a_drop_in_replaces_its_shipped_namesake_until_it_is_disabled(site):
    name_prompts(site, "role:developer", "role:red")
    router = drop_in(site, "sh", RED["sh"], target="routers/role.sh")
    site.mount()
    assert site.read("ada") == "role:red\n"
    router.unlink()
    assert site.read("ada") == "role:red\n" and "role.disabled" in problems(site)
    site.write("routers/role.disabled", "")
    assert (site.read("ada"), problems(site)) == ("role:developer\n", "")


def test_sources_backups_and_readmes_are_not_routers(site):
    site.mount()
    shipped = [router["name"] for router in site.status()["routers"]]
    for name in ("team.c team.h team.o team~ team.so~ team.ts~ team.bak team.so.bak team.sh.orig "
                 ".team.swp #team# team.d.ts team.test.ts README README.md Makefile LICENSE "
                 "package.json node_modules/team").split():
        drop_in(site, "sh", RED["sh"], target=f"routers/{name}")
    site.write("routers/notes", "Not executable")
    assert (site.read("ada"), problems(site)) == ("", "")
    assert [router["name"] for router in site.status()["routers"]] == shipped


def test_a_forgotten_chmod_is_pointed_out_and_takes_effect_at_once(site):
    router = drop_in(site, "sh", RED["sh"])
    router.chmod(0o644)
    site.mount()
    assert is_marker(site.read("ada")) and "chmod +x" in problems(site)
    site.rules({})
    assert "chmod +x" in site.run("status").stdout
    site.rules(RULES)
    router.chmod(0o755)
    assert site.read("ada") == "B\n"


@pytest.mark.parametrize("name, cause", [
    ("channel", "clashes"), ("mention", "clashes"), ("team.sh", "same name"),
])
def test_two_routers_of_one_name_are_a_problem(site, name, cause):
    for target in "team", name:
        drop_in(site, "sh", RED["sh"], target=f"routers/{target}")
    site.mount()
    assert site.read("ada") == "B\n"
    assert f"routers/{name}: " in problems(site) and cause in problems(site)


@pytest.mark.parametrize("heading", ["In C", "In TypeScript or JavaScript", "In any language"])
def test_each_example_of_the_manual_prints_what_it_says(site, heading):
    page = (ROOT / "docs/routers.md").read_text().replace("/mnt/prismfacet", str(site.mnt))
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    site.rules({})
    site.env["PKG_CONFIG_PATH"] = str(PREFIX / "share/pkgconfig")
    site.mount()
    for name, code in re.findall(r"`(routers/\S+)`:\n\n```\w+\n(.*?)```", section, re.S):
        site.write(name, code)
    script, output = re.search(r"```sh\n([^`]*)```\n\n```text\n(.*?)```", section, re.S).groups()
    assert site.sh(script, cwd=site.home).stdout == output
    assert problems(site) == ""
