"""Random changes through the mount, the commands, MCP and an editor agree with a simple model."""

import copy
import json
import os
import random
import subprocess

import pytest
from harness import PROGRAM, scale
from stress import SAVES, point, save_by_rename, save_in_place, write_rule

AGENTS = ["ada", "bob", "zoë"]
ROLES = ["dev", "ops", "qa/50%"]
PHRASES = ["deploy", "roll back"]
FILES = [f"prompts/{name}.md" for name in ["a", "b", "c d", "deep/e", "deep/f"]]
LINK = "prompts/link.md"
RULES = ["always:always", *(f"role:{role}" for role in ROLES),
         *(f"agent-id:{agent}" for agent in AGENTS), *(f"mention:{each}" for each in PHRASES)]


class Model:
    def __init__(self):
        self.rules = {}
        self.texts = {name: f"First {name}" for name in FILES}
        self.link = FILES[0]
        self.roles = {}

    def real(self, path):
        return self.link if path == LINK else path

    def prompt(self, agent, message=""):
        names = ["always:always", *(f"role:{role}" for role in self.roles.get(agent, [])),
                 f"agent-id:{agent}", *(f"mention:{each}" for each in PHRASES if each in message)]
        parts = {}
        for path in (path for name in names for path in self.rules.get(name, [])):
            if self.real(path) in self.texts:
                parts[self.real(path)] = self.texts[self.real(path)]
            else:
                parts[path] = f"[prismfacet: {path} is missing]"
        text = "\n\n".join(filter(None, parts.values()))
        return text and text + "\n"


def file_name(rule):
    return rule.replace("%", "%25").replace("/", "%2F")


class Operator:
    """Each method named do_* makes one random change, to the product and to the model."""

    def __init__(self, site, server, seed):
        self.site = site
        self.server = server
        self.random = random.Random(seed)
        self.model = Model()
        self.checkpoints = []
        self.seen = {}
        self.messages = {}
        for name, text in self.model.texts.items():
            site.write(name, text)
        point(site.home / LINK, site.home / self.model.link)

    def paths(self):
        usable = [path for path in [*FILES, LINK] if self.model.real(path) in self.model.texts]
        return self.random.choices(usable, k=self.random.randint(1, 3))

    def file_of(self, rule):
        return self.site.mnt / "rules" / file_name(rule)

    def put(self, rule, paths, append=False):
        self.model.rules[rule] = (self.model.rules.get(rule, []) if append else []) + paths

    def command(self, verb, rule, *args, **options):
        router, key = rule.split(":")
        return self.site.run("rules", verb, "--router", router, "--key", key, *args,
                             cwd=self.site.home, **options)

    def tool(self, name, rule=None, **arguments):
        if rule:
            arguments["router"], arguments["key"] = rule.split(":")
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                          "params": {"name": name, "arguments": arguments}}),
              file=self.server.stdin, flush=True)
        return json.loads(self.server.stdout.readline())["result"]

    def do_write(self, rule):
        paths, append = self.paths(), self.random.random() < 0.4
        write_rule(self.site, file_name(rule), *paths, append=append)
        self.put(rule, paths, append)

    def do_write_in_pieces(self, rule):
        paths = self.paths()
        data = "\n".join(paths).encode()
        with open(self.file_of(rule), "wb", buffering=0) as file:
            size = self.random.randint(1, 20)
            for start in range(0, len(data), size):
                file.write(data[start:start + size])
        self.put(rule, paths)

    def do_write_that_is_refused_halfway(self, rule):
        with pytest.raises(OSError), open(self.file_of(rule), self.random.choice("wa")) as file:
            for path in [*self.paths(), "prompts/typo.md"]:
                print(path, file=file, flush=True)

    def do_save_as_an_editor(self, rule):
        paths = self.paths()
        write_rule(self.site, ".draft", *paths)
        self.file_of(".draft").replace(self.file_of(rule))
        self.put(rule, paths)

    def do_unlink(self, rule):
        if self.model.rules.pop(rule, None):
            self.file_of(rule).unlink()
        assert not self.file_of(rule).exists()

    def do_move(self, rule):
        if self.model.rules:
            source = self.random.choice(sorted(self.model.rules))
            self.file_of(source).replace(self.file_of(rule))
            self.put(rule, self.model.rules.pop(source))

    def do_add_by_command(self, rule):
        path, append = self.paths()[0], self.random.random() < 0.4
        self.command("add", rule, "--file", path, *["--append"] * append)
        self.put(rule, [path], append)

    def do_remove_by_command(self, rule):
        self.command("remove", rule, status=0 if self.model.rules.pop(rule, None) else 1)

    def do_import(self, rule):
        rules = {name: self.paths() for name in self.random.sample(RULES, 3)}
        changes = self.site.json("rules", "import", self.site.write("more.json", rules))["changes"]
        self.model.rules.update(rules)
        if changes:
            entry, = self.site.json("rules", "log", "--limit", "1")["entries"]
            self.checkpoints.append((entry["id"], copy.deepcopy(self.model.rules)))

    def do_undo(self, rule):
        if self.checkpoints:
            entry, rules = self.random.choice(self.checkpoints)
            self.site.run("rules", "undo", "--to", entry)
            self.model.rules = copy.deepcopy(rules)

    def do_add_by_mcp(self, rule):
        path, append = self.paths()[0], self.random.random() < 0.4
        allowed = rule != "always:always"
        assert self.tool("add", rule, file=path, append=append)["isError"] != allowed
        if allowed:
            self.put(rule, [path], append)

    def do_remove_by_mcp(self, rule):
        removed = rule != "always:always" and self.model.rules.pop(rule, None)
        assert self.tool("remove", rule)["isError"] == (not removed)

    def do_edit_the_rules_file(self, rule):
        self.put(rule, self.random.sample(FILES, 2))
        self.random.choice(SAVES)(self.site.home / "rules.json", json.dumps(self.model.rules))

    def do_edit_a_prompt(self, rule):
        name = self.random.choice(FILES)
        text = self.model.texts[name] = "é" * self.random.choice([0, 1, 5000]) + rule
        if self.random.random() < 0.1:
            text = self.model.texts[name] = ""
        self.random.choice([save_in_place, save_by_rename])(self.site.home / name, text + "\n")

    def do_delete_a_prompt(self, rule):
        if len(self.model.texts) == len(FILES):
            name = self.random.choice(FILES)
            (self.site.home / name).unlink()
            del self.model.texts[name]

    def do_replace_a_folder(self, rule):
        self.model.texts.update({name: f"{rule} in {name}" for name in FILES if "deep" in name})
        (self.site.home / "prompts/deep").replace(self.site.folder / f"old{self.random.random()}")
        for name in (name for name in FILES if "deep" in name):
            self.site.write(name, self.model.texts[name])

    def do_turn_the_link(self, rule):
        self.model.link = self.random.choice(FILES)
        point(self.site.home / LINK, self.site.home / self.model.link)

    def do_change_roles(self, rule):
        roles = self.model.roles
        roles[self.random.choice(AGENTS)] = self.random.sample(ROLES, self.random.randint(0, 2))
        self.site.ego(**{agent: {"role": each} for agent, each in roles.items()})

    def do_take_a_turn(self, rule):
        agent = self.random.choice(AGENTS)
        self.messages[agent] = " and ".join(self.random.sample([*PHRASES, "hi", "bye"], 2))
        self.site.turn(agent, "chat", self.messages[agent])

    def do_restart(self, rule):
        if self.random.random() < 0.3:
            self.random.choice([self.site.kill, self.site.unmount])()
            self.site.mount()
            self.messages.clear()

    def do_render(self, rule):
        agent = self.random.choice(AGENTS)
        assert self.site.run("render", agent).stdout == self.model.prompt(agent)

    def check_rules(self):
        rules = self.model.rules
        assert {name: [paths] if isinstance(paths, str) else paths
                for name, paths in self.site.stored_rules().items()} == rules
        assert {path.name: path.read_text().splitlines()
                for path in (self.site.mnt / "rules").iterdir()} == {
                    file_name(name): paths for name, paths in rules.items()}
        listed = self.tool("list")["structuredContent"]["rules"]
        assert {each["rule"]: each["files"] for each in listed} == rules

    def check_prompt(self, agent):
        expected = self.model.prompt(agent)
        st = os.stat(self.site.mnt / agent / "SYSTEM.md")
        assert self.site.read(agent) == expected
        assert st.st_size == len(expected.encode())
        assert self.tool("test", agent=agent)["structuredContent"]["text"] == expected
        if agent in self.seen:
            text, mtime = self.seen[agent]
            assert (st.st_mtime_ns == mtime) == (expected == text)
        self.seen[agent] = expected, st.st_mtime_ns
        if agent in self.messages:
            turn = self.site.read(agent, "sessions/chat/SYSTEM.md")
            assert turn == self.model.prompt(agent, self.messages[agent])

    def step(self):
        action = self.random.choice([name for name in dir(self) if name.startswith("do_")])
        rule = self.random.choice(RULES)
        print(action, rule)
        getattr(self, action)(rule)
        self.check_rules()
        for agent in AGENTS:
            self.check_prompt(agent)


@pytest.mark.parametrize("seed", range(scale(2, 10)))
@pytest.mark.slow
def test_random_changes_agree_with_the_model(site, seed):
    site.mount()
    argv = [PROGRAM, "mcp", "--allow", "role:", "--allow", "agent-id:", "--allow", "mention:"]
    with subprocess.Popen(argv, env=site.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          encoding="utf-8") as server:
        operator = Operator(site, server, seed)
        for _ in range(scale(150, 1000)):
            operator.step()
    assert server.returncode == 0
