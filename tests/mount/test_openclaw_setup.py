"""`init --openclaw` and `check`, against a stand-in for the openclaw command."""

import json
import shutil
from pathlib import Path

import pytest
from harness import PREFIX

PLUGIN = PREFIX / "lib/prismfacet/openclaw"


class OpenClaw:
    def __init__(self, site):
        self.program = site.write(site.folder / "bin/openclaw",
                                  Path(__file__).with_name("fake_openclaw.py").read_text(), 0o755)
        self.path = site.write(site.folder / ".openclaw/openclaw.json", {})
        site.env["PATH"] = f"{self.program.parent}:/usr/bin:/bin"
        shutil.rmtree(site.home)

    def settings(self):
        return json.loads(self.path.read_text())

    def set(self, name, value):
        settings = place = self.settings()
        *parents, last = name.split(".")
        for key in parents:
            place = place.setdefault(key, {})
        place[last] = value
        self.path.write_text(json.dumps(settings))


@pytest.fixture
def openclaw(site):
    return OpenClaw(site)


def test_init_gives_openclaw_settings_that_the_plugin_takes(site, openclaw):
    site.run("init", "--openclaw")
    plugins = openclaw.settings()["plugins"]
    manifest = json.loads(Path(*plugins["load"]["paths"], "openclaw.plugin.json").read_text())
    config = plugins["entries"][manifest["id"]]["config"]
    assert config.keys() <= manifest["configSchema"]["properties"].keys()
    assert config["home"] == str(site.home)
    assert site.json("check")["problems"] == []


@pytest.mark.parametrize("flags", [["--openclaw"], []])
def test_a_real_fleet_gets_none_of_the_example(site, openclaw, flags):
    site.write(site.folder / ".openclaw/ego.json", {"agent-scope": {"main": {"role": "developer"}}})
    assert "no rules yet" in site.run("init", *flags).stdout
    assert (site.stored_rules(), list(site.home.rglob("*.md"))) == ({}, [])
    assert site.run("render", "main").stdout == ""


def test_init_keeps_the_users_own_settings_and_can_be_run_again(site, openclaw):
    older = shutil.copytree(PLUGIN, site.folder / "older")
    openclaw.set("plugins.allow", ["slack"])
    openclaw.set("plugins.deny", ["irc", "prism-facet"])
    openclaw.set("plugins.load.paths", ["/opt/a", str(older), "/opt/b"])
    openclaw.set("plugins.entries.prism-facet.config", {"mount": "/own", "deadlineMs": 9})
    openclaw.set("mcp.servers.prompt-rules.args", ["mcp", "--allow", "role:", "--home", "/old"])
    site.run("init", "--openclaw")
    first = openclaw.settings()
    plugins = first["plugins"]
    assert (plugins["allow"], plugins["deny"]) == (["slack", "prism-facet"], ["irc"])
    assert plugins["load"]["paths"] == ["/opt/a", str(PLUGIN.resolve()), "/opt/b"]
    assert plugins["entries"]["prism-facet"]["config"]["mount"] == "/own"
    assert first["mcp"]["servers"]["prompt-rules"]["args"] == [
        "mcp", "--home", str(site.home), "--state", str(site.state), "--allow", "role:"]
    site.run("init", "--openclaw")
    assert openclaw.settings() == first


def test_an_empty_allow_list_still_allows_every_plugin(site, openclaw):
    openclaw.set("plugins.allow", [])
    site.run("init", "--openclaw")
    assert openclaw.settings()["plugins"]["allow"] == []
    site.run("check")


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("name, value", [
    ("plugins.allow", ["slack"]), ("plugins.deny", ["prism-facet"]), ("plugins.load.paths", []),
    ("plugins.entries.prism-facet.enabled", False),
    ("plugins.entries.prism-facet.hooks.allowConversationAccess", None),
    ("plugins.entries.prism-facet.hooks.allowPromptInjection", False),
])
def test_check_fails_while_openclaw_would_skip_the_plugin(site, openclaw, name, value, by_hand):
    site.run("init", "--openclaw")
    if by_hand:
        shutil.rmtree(site.state)
    openclaw.set(name, value)
    [problem] = site.json("check", status=1)["problems"]
    assert name in problem
    site.run("init", "--openclaw")
    site.run("check")


def test_switching_all_plugins_on_is_left_to_the_user(site, openclaw):
    openclaw.set("plugins.enabled", False)
    for command in ["init", "--openclaw"], ["check"]:
        assert "plugins.enabled" in site.run(*command, status=1).stdout


def test_check_fails_once_the_plugin_is_gone_and_says_how_to_mean_it(site, openclaw):
    site.run("init", "--openclaw")
    openclaw.set("plugins", {})
    note = site.state / "uses-openclaw"
    assert str(note) in site.json("check", status=1)["problems"][0]
    note.unlink()
    site.run("check")


def test_check_warns_when_it_cannot_ask(site, openclaw):
    site.run("init", "--openclaw")
    openclaw.program.unlink()
    assert any("PATH" in warning for warning in site.json("check")["warnings"])


def test_check_does_not_start_openclaw_for_another_home(site, openclaw):
    site.run("init", "--openclaw")
    was_run = openclaw.path.with_name("was-run")
    was_run.unlink()
    site.env.update(PRISMFACET_HOME=f"{site.folder}/ho", PRISMFACET_STATE=f"{site.folder}/st")
    site.run("init")
    site.run("check")
    assert not was_run.exists()


def test_openclaws_own_error_is_shown(site, openclaw):
    openclaw.set("bogus", 1)
    error = site.run("init", "--openclaw", status=1).stderr
    assert "OpenClaw config is invalid; <root>: Unrecognized key" in error
    assert not site.home.exists()


def test_settings_that_openclaw_refuses_to_write_are_printed(site, openclaw):
    site.env["OPENCLAW_CONFIG_READONLY"] = "1"
    shown = site.run("init", "--openclaw", status=1).stdout
    assert "externally managed" in shown and '"allowConversationAccess"' in shown
    site.run("check", status=1)


def test_only_new_settings_get_sticky_turns(site, openclaw):
    site.run("init", "--openclaw")
    assert json.loads((site.home / "prismfacet.json").read_text())["stickyTurns"] == 5
    site.write("prismfacet.json", {})
    site.run("init", "--openclaw")
    assert "stickyTurns" not in (site.home / "prismfacet.json").read_text()
