"""Ego fields that the settings fix, and agents set, which writes them."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PROGRAM
from smallhome import furnish
from stress import preload


@pytest.fixture(autouse=True)
def furnished(site):
    furnish(site)
    site.rules({f"role:{key}": f"prompts/{file}.md"
                for key, file in [("developer", "a"), ("b", "b"), ("c", "c")]})


def fix(site, *words, **options):
    return site.run("agents", "set", *words, **options)


def stored(site):
    return json.loads((site.home / "prismfacet.json").read_bytes())


def test_a_fixed_field_wins_over_the_ego_file_until_it_is_unfixed(site):
    site.mount()
    assert "fixed to b, c" in fix(site, "ada", "role=b, c").stdout
    assert site.read("ada") == "B\n\nC\n"
    site.ego(ada={"role": "c"})
    assert site.read("ada") == "B\n\nC\n"
    assert "no longer" in fix(site, "ada", "role=").stdout
    assert site.read("ada") == "C\n"
    assert stored(site)["agents"] == {"ada": {}}


@pytest.mark.parametrize("name, text", [("ego.json", "{"), ("routers/role", "#!/bin/sh\necho c\n")])
def test_a_fixed_field_wins_over_a_broken_ego_file_and_a_drop_in(site, name, text):
    site.settings(egoFields=["role"])
    site.write(name, text, 0o755)
    fix(site, "ada", "role=b")
    site.mount()
    assert site.read("ada") == "B\n" != site.read("bob")


def test_an_id_in_another_letter_case_is_the_same_agent(site):
    assert "new agent" not in fix(site, "ADA", "role=b").stdout
    assert "new agent" in fix(site, "Éva", "role=b").stdout
    fix(site, "éVA", "role=c")
    assert stored(site)["agents"] == {"ada": {"fields": {"role": "b"}},
                                      "Éva": {"fields": {"role": "c"}}}


def test_the_file_keeps_its_link_mode_and_formatting(site):
    start = '\ufeff{\r\n\t"ego" : "ego.json",\r\n\r\n\t"keepDays": 3e1'
    real = site.write(site.folder / "real.json", start + "\r\n}\r\n", 0o640)
    (site.home / "prismfacet.json").unlink()
    (site.home / "prismfacet.json").symlink_to(real)
    fix(site, "ada", "role=b", "position=x,y")
    fix(site, "bob", "role=c")
    assert real.stat().st_mode & 0o777 == 0o640
    assert real.read_bytes().decode() == start + (
        ',\r\n\r\n\t"agents": {\r\n'
        '\t\t"ada": {"fields": {"role": "b", "position": ["x", "y"]}},\r\n'
        '\t\t"bob": {"fields": {"role": "c"}}\r\n\t}\r\n}\r\n')


@pytest.mark.parametrize("seed", range(4))
def test_any_run_of_changes_agrees_with_a_model(site, seed):
    rng = random.Random(seed)
    model = {"agents": {'q"}': {"maxChars": 9, "fields": None}}, "separator": '"agents": {'}
    site.write("prismfacet.json", json.dumps(model, indent=[None, 0, 4, "\t"][seed]))
    for _ in range(25):
        agent, field = rng.choice(['q"}', "é", "x\\"]), rng.choice(["role", "position"])
        keys = rng.sample(["a", 'b"', "c=}"], rng.randrange(3))
        fix(site, agent, f"{field}={','.join(keys)}")
        fields = model["agents"].get(agent, {}).get("fields") or {}
        if keys:
            fields[field] = keys if keys[1:] else keys[0]
            model["agents"].setdefault(agent, {})["fields"] = fields
        elif fields.pop(field, None) and not fields:
            del model["agents"][agent]["fields"]
        assert json.dumps(stored(site)) == json.dumps(model)


def test_commands_at_the_same_time_all_land(site):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: fix(site, f"a{i}", "role=b"), range(16)))
    assert len(stored(site)["agents"]) == 16


def test_the_replaced_settings_are_kept_in_the_state(site):
    old = site.settings(keepDays=9).read_bytes()
    fix(site, "ada", "role=b")
    fix(site, "ada", "role=c")
    assert any(old in path.read_bytes() for path in site.state.rglob("*") if path.is_file())


def test_an_edit_made_meanwhile_is_not_overwritten(site):
    path = site.home / "prismfacet.json"
    wrapper = [*preload(site, "edit_at_fsync.c"), f"EDIT_FILE={path}"]
    done = site.command([*wrapper, PROGRAM, "agents", "set", "ada", "role=b"], status=1)
    assert "edited meanwhile" in done.stderr and stored(site) == {"keepDays": 7}
    assert not list(site.home.glob(".prismfacet*"))


@pytest.mark.parametrize("words, status, reason", [
    ("ada role=b team=maps", 1, '"team" is not one of "egoFields"'),
    ("ada rol=b", 1, 'mean "role"'),
    ("ada role", 2, "FIELD=KEY"), ("ada", 2, "FIELD=KEY"), ("ada role=b role=c", 2, "twice"),
    ("ada role=b,", 1, "empty key"), ("ada role=\x01", 1, "control"), ("a/b role=b", 1, "agent id"),
    ("ada role=b --home typo", 1, "prismfacet init"),
])
def test_a_wrong_request_is_refused_with_its_reason(site, words, status, reason):
    assert reason in fix(site, *words.split(), status=status).stderr
    assert stored(site) == {"ego": "ego.json"}


def test_broken_or_lost_settings_are_not_replaced(site):
    site.run("render", "ada")
    path = site.write("prismfacet.json", "{\n  oops")
    assert "prismfacet.json:2:3" in fix(site, "ada", "role=b", status=1).stderr
    assert path.read_text() == "{\n  oops"
    path.unlink()
    assert "prismfacet.json" in fix(site, "ada", "role=b", status=1).stderr
    assert not path.exists()


def test_a_home_that_never_had_settings_gets_them(site):
    (site.home / "prismfacet.json").unlink()
    fix(site, "ada", "role=b")
    assert site.run("render", "ada").stdout == "B\n"
