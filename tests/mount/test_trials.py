"""Trials: who is in one, what they are served, and how one starts and ends."""

import hashlib
import json
import os
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import MARKER, scale


@pytest.fixture
def home(site):
    site.write("prompts/a.md", "old a\n")
    site.write("prompts/b.md", "old b\n", 0o640)
    site.rules({"always:always": ["prompts/a.md", "prompts/b.md"]})
    site.ego(ada={}, bob={})
    return site


def by_hand(site, name, files, **members):
    for path, text in files.items():
        site.write(f"trials/{name}/{path}", text)
    site.write(f"trials/{name}/trial.json", members)


def start_both(site, *args):
    site.run("trial", "start", "terse", "prompts/a.md", "prompts/b.md", *args)
    site.write("trials/terse/prompts/a.md", "new a\n")
    site.write("trials/terse/prompts/b.md", "new b\n")


def listed(site):
    return site.json("trial", "list")["trials"][0]


def problems(site):
    return "\n".join(site.json("check", status=1)["problems"])


def files_of(site):
    return {path: path.is_file() and path.read_bytes() for path in site.home.rglob("*")}


OLD = "old a\n\nold b\n"
NEW = "new a\n\nnew b\n"


def test_a_trial_reaches_its_agents_from_start_to_promotion(home):
    home.mount()
    start_both(home)
    assert home.read("ada") == OLD
    home.run("trial", "set", "terse", "--agents", "ADA, test-*")
    assert [home.read(agent) for agent in ("ada", "Test-1", "bob")] == [NEW, NEW, OLD]
    assert (listed(home)["members"], listed(home)["read"]) == (["ada"], 2)
    home.run("trial", "stop", "terse")
    assert home.read("ada") == OLD
    home.run("trial", "set", "terse", "--percent", "100")
    assert home.read("bob") == NEW
    assert (home.home / "trials/terse/prompts/b.md").stat().st_mode & 0o777 == 0o640
    home.run("trial", "promote", "terse")
    assert (home.read("ada"), home.read("eve")) == (NEW, NEW)
    assert not os.listdir(home.home / "trials")
    assert (home.home / "prompts/b.md").stat().st_mode & 0o777 == 0o640
    home.run("restore", "prompts/a.md")
    assert home.read("ada") == "old a\n\nnew b\n"


def test_explain_build_json_and_the_record_name_the_trial(home):
    by_hand(home, "terse", {"prompts/a.md": "new a"}, agents=["ada"])
    home.mount()
    home.read("ada")
    build = json.loads(home.read("ada", "build.json"))
    assert build["trials"] == ["terse"]
    assert build["sourceDigest"][0]["path"] == "trials/terse/prompts/a.md"
    assert json.loads(home.turn("ada", "s", "hi", "build.json"))["trials"] == ["terse"]
    assert json.loads(home.read("bob", "build.json"))["trials"] == []
    assert "trials: terse" in home.run("explain", "ada").stdout
    assert home.json("log", "ada")["records"][0]["trials"] == ["terse"]


def test_a_stand_in_is_served_once_however_the_original_is_reached(home):
    rules = {"section": "rules"}
    home.write("layout.json", {"base": [{"section": "header"}, rules], "turn": [rules]})
    home.settings(layout="layout.json")
    home.write("prompts/HEADER.md", "")
    home.write("prompts/parts/shared.md", "old shared")
    home.write("prompts/parts/near.md", "near")
    home.write("prompts/a.md", "<!-- include: parts/shared.md -->")
    home.write("prompts/policies/1.md", "old one")
    (home.home / "prompts/link.md").symlink_to("parts/shared.md")
    home.rules({"always:always": ["prompts/a.md", "prompts/link.md", "prompts/policies/*.md"],
                "mention:go": ["prompts/link.md", "prompts/b.md"]})
    by_hand(home, "t", {
        "prompts/HEADER.md": "head {{prismfacet.agent}}",
        "prompts/parts/shared.md": "shared\n<!-- include: near.md -->\n<!-- include: new.md -->",
        "prompts/parts/new.md": "brand new",
        "prompts/policies/0.md": "zero",
        "prompts/policies/1.md": "one",
        "prompts/policies/1.md~": "a backup",
        "prompts/b.md": "new b",
    }, agents=["ada"])
    home.mount()
    base = "head ada\n\nshared\nnear\nbrand new\n\nzero\n\none\n"
    assert (home.read("ada"), home.read("bob")) == (base, "old shared\n\nold one\n")
    assert home.turn("ada", "s", "go") == base + "\nnew b\n"
    left = home.json("trial", "promote", "t")["leftIn"]
    assert home.read("ada") == base
    assert os.listdir(f"{left}/prompts/policies") == ["1.md~"]


def test_each_change_to_a_trial_shows_on_the_next_read(home):
    home.mount()
    assert home.read("ada") == OLD
    by_hand(home, "t", {"prompts/a.md": "new a"}, agents=["ada"])
    assert home.read("ada") == "new a\n\nold b\n"
    home.write("trials/t/prompts/b.md", "new b")
    assert home.read("ada") == NEW
    (home.home / "trials/t/prompts/a.md").unlink()
    home.write("trials/t/prompts/b.md", "newer b")
    assert home.read("ada") == "old a\n\nnewer b\n"
    shutil.rmtree(home.home / "trials/t")
    assert home.read("ada") == OLD
    assert home.status()["healthy"]


@pytest.mark.parametrize("how", ["symlink", "include"])
def test_a_stand_in_is_confined_as_its_original_is(home, how):
    secret = home.folder / "secret.md"
    secret.write_text("hidden text")
    by_hand(home, "t", {"prompts/a.md": f"<!-- include: {secret} -->"}, agents=["ada"])
    if how == "symlink":
        (home.home / "trials/t/prompts/a.md").unlink()
        (home.home / "trials/t/prompts/a.md").symlink_to(secret)
        assert "outside the roots" in home.run("trial", "promote", "t", status=1).stderr
    home.mount()
    assert MARKER in home.read("ada")
    assert "hidden text" not in home.read("ada")


def test_check_examines_stand_ins_that_nobody_gets_yet(home):
    by_hand(home, "t", {"prompts/a.md": "<!-- include: gone.md -->", "prompt/b.md": "b"})
    report = home.json("check", status=1)
    assert "prompts/gone.md" in report["problems"][0]
    assert "trials/t/prompt/b.md" in report["warnings"][0]


def test_of_two_trials_of_one_file_an_agent_gets_one_whole(home):
    by_hand(home, "first", {"prompts/a.md": "first a"}, agents=["ada"])
    by_hand(home, "second", {"prompts/a.md": "new a", "prompts/b.md": "new b"}, agents=["bob"])
    home.mount()
    home.run("check")
    home.run("trial", "set", "second", "--percent", "100")
    assert (home.read("ada"), home.read("bob")) == ("first a\n\nold b\n", NEW)
    assert "first and second both have prompts/a.md, and share ada" in problems(home)


@pytest.mark.parametrize("broken", ['{"agents": [', '{"percent": 101}', '{"agent": []}', None])
def test_a_broken_trial_json_keeps_its_last_good_form(home, broken):
    start_both(home, "--agents", "ada")
    home.mount()
    if broken:
        home.write("trials/terse/trial.json", broken)
        assert "trial.json:1:" in home.run("trial", "stop", "terse", status=1).stderr
    else:
        (home.home / "trials/terse/trial.json").unlink()
    assert (home.read("ada"), home.read("bob")) == (NEW, OLD)
    home.unmount()
    home.mount()
    assert home.read("ada") == NEW
    assert "trials/terse/trial.json" in problems(home)
    home.run("trial", "promote", "terse", status=1)

    (home.home / "trials/terse").rename(home.folder / "terse")
    assert home.read("ada") == OLD
    (home.folder / "terse").rename(home.home / "trials/terse")
    assert home.read("ada") == OLD


@pytest.mark.parametrize(("args", "named"), [
    (["start", "t", "prompts/a.md", "--percent", "101"], "101"),
    (["start", "t", "prompts/a.md", "--percent", "ten"], "ten"),
    (["start", "t", "prompts/a.md", "--agents", "a/b"], "a/b"),
    (["start", "../t", "prompts/a.md"], "../t"),
    (["start", "t", "prompts/a.md", "../outside.md"], "outside the home"),
    (["start", "t", "prompts/a.md", "prompts/out.md"], "outside the home"),
    (["start", "t", "prompts/a.md", "prompts/none.md"], "none.md"),
    (["start", "t", "prompts"], "folder"),
    (["start", "t", "rules.json"], "no prompt file"),
    (["start", "t", "trials/terse/prompts/a.md"], "no prompt file"),
    (["start", "terse", "prompts/a.md"], "already"),
    (["set", "terse"], "--agents"),
    (["stop", "ters"], "ters"),
    (["promote", "none"], "none"),
])
def test_bad_input_is_named_and_changes_nothing(home, args, named):
    (home.folder / "outside.md").write_text("outside")
    (home.home / "prompts/out.md").symlink_to(home.folder / "outside.md")
    start_both(home)
    before = files_of(home)
    done = home.run("trial", *args, status=None)
    assert done.returncode in (1, 2)
    assert named in done.stderr
    assert files_of(home) == before


def test_promote_refuses_an_original_that_has_changed(home):
    start_both(home)
    home.write("prompts/b.md", "a fix")
    before = files_of(home)
    assert "prompts/b.md changed" in home.run("trial", "promote", "terse", status=1).stderr
    assert files_of(home) == before
    assert listed(home)["changedOriginals"] == ["prompts/b.md"]


@pytest.mark.parametrize("renames", [1, 2, 3, 4])
def test_a_promotion_that_is_killed_shows_no_mix_and_can_be_run_again(home, renames):
    killer = home.compile_router(f"""
        #include <fcntl.h>
        #include <signal.h>
        #include <stdio.h>
        int rename(const char *from, const char *to) {{
            static int count;
            if (++count == {renames}) raise(SIGKILL);
            return renameat(AT_FDCWD, from, AT_FDCWD, to);
        }}""", "../killer.so")
    start_both(home)
    home.mount()
    options = home.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    home.run("trial", "promote", "terse", status=-9,
             env={**home.env, "LD_PRELOAD": str(killer), "ASAN_OPTIONS": options})
    assert home.read("bob") == (NEW if renames > 1 else OLD)
    home.run("trial", "stop", "terse", status=int(renames > 1))
    assert not home.json("trial", "promote", "terse")["leftIn"]
    assert home.read("bob") == NEW
    assert (home.home / "prompts/a.md").read_text() == "new a\n"


def test_busy_readers_see_no_mix_while_trials_start_and_are_promoted(home):
    names = [f"prompts/{number}.md" for number in range(6)]
    for name in names:
        home.write(name, "0\n")
    home.rules({"always:always": names})
    home.mount()
    done = threading.Event()

    def read(agent):
        versions = [0]
        while not done.is_set():
            words = home.read(agent).split()
            assert words == [words[0]] * len(names)
            assert int(words[0]) >= versions[-1]
            versions.append(int(words[0]))
        return set(versions)

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read, agent) for agent in ("ada", "bob", "eve")]
        try:
            for version in range(1, scale(6, 200)):
                home.run("trial", "start", "next", *names)
                for name in names:
                    home.write(f"trials/next/{name}", f"{version}\n")
                home.run("trial", "set", "next", "--agents", "ada")
                home.run("trial", "promote", "next")
        finally:
            done.set()
        assert all(len(reader.result()) > 1 for reader in readers)


@pytest.mark.parametrize("seed", range(3))
def test_membership_is_fixed_even_and_only_grows(home, seed):
    rng = random.Random(seed)
    name = f"trial-{rng.randrange(1000)}"
    ids = [f"{rng.choice(['engineering-backend', 'QA', 'Zoë'])}-{n}" for n in range(2000)]
    home.ego(**{agent: {} for agent in ids})
    home.run("trial", "start", name, "prompts/a.md")

    def place(agent):
        return int(hashlib.sha256(f"{name}/{agent.lower()}".encode()).hexdigest()[:16], 16) % 100

    earlier = set()
    for percent in [0, *sorted(rng.sample(range(1, 100), 4)), 100]:
        report = home.json("trial", "set", name, "--percent", percent)
        members = set(report["trials"][0]["members"])
        assert members == {agent for agent in ids if place(agent) < percent}
        assert earlier <= members
        assert abs(len(members) / len(ids) * 100 - percent) < 4
        earlier = members


def test_agents_using_a_file_are_also_those_who_get_its_stand_in(home):
    home.write("prompts/a.md", "<!-- include: shared.md -->")
    home.write("prompts/shared.md", "old")
    by_hand(home, "terse", {"prompts/shared.md": "<!-- include: new.md -->",
                            "prompts/new.md": "new"}, agents=["ada"])
    for path, agents in [("prompts/shared.md", ["ada", "bob"]), ("prompts/new.md", ["ada"]),
                         ("trials/terse/prompts/shared.md", ["ada"])]:
        assert [row["agent"] for row in home.json("agents", "--using", path)["agents"]] == agents


def test_check_looks_for_a_stand_ins_would_be_include_beside_the_original(home):
    by_hand(home, "terse", {"prompts/a.md": "See @b.md\n"})
    [warning] = home.json("check")["warnings"]
    assert "trials/terse/prompts/a.md:1: this does not include b.md" in warning
