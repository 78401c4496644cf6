"""rules import, of a folder of prompt files."""

import pytest


def folder(site, *names):
    """Files under prompts/in, each of which holds its own name."""
    for name in names:
        site.write(f"prompts/in/{name}", f"I am {name}")


def load(site, *words, router="role", **options):
    return site.run("rules", "import", "home/prompts/in/", "--router", router, *words, **options)


def test_a_folder_of_agent_files_becomes_a_fleet_in_one_change(site):
    folder(site, "ada.md", "eng/deep/bo.MD", *(f"many/a{i}.md" for i in range(148)))
    site.mount()
    assert "+I am ada.md" in load(site, "--dry-run", router="agent-id").stdout
    assert site.stored_rules() == {}
    assert "and 130 more, 150 changes in all" in load(site, router="agent-id").stdout
    assert site.stored_rules()["agent-id:bo"] == "prompts/in/eng/deep/bo.MD"
    assert site.read("bo") == "I am eng/deep/bo.MD\n"
    assert len(site.json("agents")["agents"]) == 150
    assert "already" in load(site, router="agent-id").stdout
    site.run("rules", "undo")
    assert site.stored_rules() == {}


@pytest.mark.parametrize("names, keys", [
    (["a/ROLE.md", "x/b/role.MD", "README.md", "a/README.md"], ["a", "b"]),
    (["a/ROLE.md"], ["a"]), (["a/dev.md"], ["dev"]), (["ROLE.md"], ["ROLE"]),
    (["a/v1.2.md", "Dev.md", "dev.md"], ["Dev", "dev", "v1.2"]),
])
def test_the_key_is_the_files_name_or_its_folders_if_all_share_one(site, names, keys):
    folder(site, *names)
    load(site)
    assert sorted(site.stored_rules()) == [f"role:{key}" for key in keys]


def test_what_is_no_prompt_is_skipped_and_named(site):
    skipped = [".draft.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE.md", "README_CN.md",
               "logo.png", "x/readme.md"]
    folder(site, "readme-writer.md", ".git/x.md", *skipped)
    (site.home / "prompts/in/x/up").symlink_to("..")
    told = load(site).stderr
    assert [name for name in [*skipped, ".git", "x/up"] if f"skipped {name}: " not in told] == []
    assert list(site.stored_rules()) == ["role:readme-writer"]
    assert '"logo.png: not a .md file"' in load(site, "--json").stdout


@pytest.mark.parametrize("router, names, words", [
    ("role", ["a/dev.md", "b/dev.md", "ok.md"], ["in/a/dev.md", "in/b/dev.md"]),
    ("role", ["dev.md", "dev.MD"], ["in/dev.md", "in/dev.MD"]),
    ("role", ["a/x/ROLE.md", "b/x/ROLE.md"], ["a/x/ROLE.md", "b/x/ROLE.md"]),
    ("agent-id", ["Ada.md", "ada.md"], ["Ada.md", "ada.md"]),
    ("agent-id", ["ok.md", "rules.md"], ["rules.md"]),
    ("role", ["ok.md", "z\x1b.md"], ["z\\x1b.md"]),
    ("role", ["README.md"], ["no .md file"]),
    ("rol", ["ok.md"], ['did you mean "role"']),
    ("role:x", ["ok.md"], ["no router name"]),
])
def test_one_bad_name_stops_the_whole_import(site, router, names, words):
    folder(site, *names)
    told = load(site, router=router, status=1).stderr
    assert [word for word in words if word not in told] == []
    assert site.stored_rules() == {}


def test_one_unreadable_file_stops_the_whole_import(site):
    folder(site, "a.md")
    site.write("prompts/in/z.md", b"\xff")
    assert "z.md" in load(site, status=1).stderr
    assert site.stored_rules() == {}


@pytest.mark.parametrize("name", ["a*", "a if x:y", "a if role:y", "a unless role:y if model:z"])
def test_a_name_that_looks_like_a_pattern_or_condition_means_its_file(site, name):
    folder(site, f"{name}.md", "ab.md", "a")
    site.ego(ada={"role": name})
    load(site)
    assert site.run("render", "ada").stdout == f"I am {name}.md\n"


def test_a_folder_outside_the_home_is_stored_by_its_whole_path(site):
    path = site.write(site.folder / "roles/dev.md", "x")
    site.run("rules", "import", ".", "--router", "role", cwd=path.parent)
    assert site.stored_rules() == {"role:dev": str(path)}


def test_a_folder_needs_a_router_and_a_file_takes_none(site):
    assert "--router" in site.run("rules", "import", "home", status=2).stderr
    assert "a file" in site.run("rules", "import", "home/rules.json", "--router=x", status=2).stderr
    assert "No such file" in load(site, status=1).stderr


def test_a_path_that_reads_as_a_condition_is_quoted_and_never_gets_other_files(site):
    folder(site, 'b if role:y/a "x" if x:y.md')
    site.ego(ada={"role": 'a "x" if x:y'})
    assert r'"prompts/in/b if role:y/a \"x\" if x:y.md"' in load(site).stdout
    folder(site, 'b if role:y/a "x" or if x:y.md')
    assert site.run("render", "ada").stdout == 'I am b if role:y/a "x" if x:y.md\n'
