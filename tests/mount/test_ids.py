"""An agent's id in another letter case is the same agent, unless one file has both spellings."""

import pytest
from smallhome import furnish


@pytest.mark.parametrize("written, read", [("Ops", "ops"), ("ops", "OPS"), ("Été-2", "été-2")])
def test_an_id_that_differs_only_in_case_gets_all_of_its_settings(site, written, read):
    furnish(site)
    site.ego(**{written: {"role": "developer"}})
    site.rules({"role:developer": "prompts/a.md", f"agent-id:{written}": "prompts/b.md"})
    site.write("own/SOUL.md", "Soul")
    site.write("soul.json", {"base": [{"section": "rules"},
                                      {"section": "workspace", "file": "SOUL.md"}]})
    site.settings(agents={read: {"workspace": "own", "layout": "soul.json"}})
    site.mount()
    for agent in written, read:
        assert site.read(agent) == "A\n\nB\n\n## SOUL.md\n\nSoul\n"
    assert {path.name for path in site.mnt.iterdir()} == {".prismfacet", "rules", read}
    assert site.status()["unknownAgents"] == []
    assert site.json("check")["warnings"] == []


def test_two_spellings_in_one_file_are_two_agents_and_are_named(site):
    furnish(site)
    site.ego(Ops={"role": "developer"}, ops={})
    site.rules({"role:developer": "prompts/a.md", "agent-id:OPS": "prompts/b.md",
                "agent-id:ops": "prompts/c.md"})
    assert [site.run("render", agent).stdout for agent in ("ops", "OPS")] == ["C\n", "A\n\nB\n"]
    named = [line for line in site.json("check")["warnings"] if "letter case" in line]
    assert len(named) == 2 and "ego.json" in named[0] and "rules.json" in named[1]
