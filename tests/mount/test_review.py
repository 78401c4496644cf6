"""review, with real git."""

import random
import re
import shutil

import pytest
from harness import ROOT

PAGE = (ROOT / "docs/review.md").read_text()


@pytest.fixture(autouse=True)
def fleet(site):
    (site.folder / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.org\n")
    (site.folder / "tmp").mkdir()
    site.env["TMPDIR"] = str(site.folder / "tmp")
    site.ego(ada={"role": "dev"}, bo={"role": "ops"})
    for name in ("all", "dev", "ops", "turn"):
        site.write(f"prompts/{name}.md", f"{name} text\n")
    site.rules({"always:always": "prompts/all.md", "role:dev": "prompts/dev.md",
                "role:ops": "prompts/ops.md"})
    yield
    assert not list((site.folder / "tmp").iterdir())


def commit(site, top=None):
    site.sh("git init -q; git add .; git commit -qm change --allow-empty", cwd=top or site.home)


def add_rules(site, rules):
    site.rules({**site.stored_rules(), **rules})


def changes(site, *args):
    return [(each["when"], each["agents"], re.findall(r"^[-+](?![-+]{2} ).+", each["diff"], re.M))
            for each in site.json("review", *args)["changes"]]


def test_agents_with_one_difference_share_a_diff_wherever_it_stands(site):
    add_rules(site, {"agent-id:bo": "prompts/turn.md"})
    commit(site)
    site.write("prompts/all.md", "new text")
    site.write("prompts/more.md", "more")
    add_rules(site, {f"role:{role}": [f"prompts/{role}.md", "prompts/more.md"]
                     for role in ("dev", "ops")})
    assert changes(site) == [(None, ["ada", "bo"], ["-all text", "+new text", "+more"])]


def test_turn_text_shows_with_what_fires_it_and_who_gets_it(site):
    add_rules(site, {"channel:discord": "prompts/turn.md if role:dev",
                     "role:ops": "prompts/turn.md unless model:small"})
    commit(site)
    site.write("prompts/turn.md", "new")
    assert changes(site) == [("channel:discord", ["ada"], ["-turn text", "+new"]),
                             ("not model:small", ["bo"], ["-turn text", "+new"])]
    commit(site)
    add_rules(site, {"role:ops": "prompts/turn.md if model:big"})
    assert changes(site) == [("model:big", ["bo"], ["+new"]), ("not model:small", ["bo"], ["-new"])]


def test_a_new_trial_shows_for_its_agents_alone(site):
    add_rules(site, {"channel:discord": "prompts/turn.md"})
    commit(site)
    site.write("trials/terse/trial.json", {"agents": ["bo"]})
    site.write("trials/terse/prompts/all.md", "short")
    site.write("trials/terse/prompts/turn.md", "brief")
    assert changes(site) == [(None, ["bo"], ["-all text", "+short"]),
                             ("channel:discord", ["bo"], ["-turn text", "+brief"])]


def test_it_names_agents_that_come_or_go_and_leaves_no_trace(site):
    commit(site)
    site.ego(ada={"role": "dev"}, cy={"role": "dev"})
    before = {path: path.lstat().st_ctime_ns for path in site.home.rglob("*")}
    report = site.json("review")
    assert (report["added"], report["removed"]) == (["cy"], ["bo"])
    assert {path: path.lstat().st_ctime_ns for path in site.home.rglob("*")} == before
    assert not site.state.exists()


@pytest.mark.parametrize("lost", ["ego.json", "prismfacet.json", "rules.json", "routers/team",
                                  "prompts/dev.md"])
def test_what_is_lost_is_a_new_problem_and_an_old_problem_is_not(site, lost):
    site.write("routers/team", "#!/bin/sh\necho maps\n", 0o755)
    add_rules(site, {"team:maps": "prompts/turn.md", "role:ops": "prompts/gone.md"})
    commit(site)
    assert site.json("review")["problems"] == []
    (site.home / lost).unlink()
    problems = " ".join(site.json("review", status=1)["problems"])
    assert lost.split("/")[-1] in problems and "gone.md" not in problems
    commit(site)
    assert site.json("review", "--from=HEAD~", "--to=HEAD", status=1)["problems"]


@pytest.mark.parametrize("ignored", [True, False])
def test_what_git_does_not_carry_is_no_difference(site, ignored):
    site.settings(ego="ego.json", workspace="ws/{agent}", layout="openclaw")
    site.write("ws/ada/AGENTS.md", "tracked")
    add_rules(site, {"team:maps": "../outside.md"})
    (site.folder / "outside.md").write_text("outside")
    (site.home / "ego.json").unlink()
    commit(site)
    site.ego(ada={"role": "dev"}, bo={"role": "ops"})
    site.write("ws/ada/SOUL.md", "soul")
    site.write("ws/bo/AGENTS.md", "untracked")
    site.write("routers/team", "#!/bin/sh\necho maps\n", 0o755)
    site.write(".gitignore", "ego.json\nws\nrouters\n" * ignored)
    report = site.json("review")
    assert (report["changes"], report["added"], report["compared"]) == ([], [], 2)


def test_a_revision_has_its_own_files_however_a_path_reaches_them(site):
    repo = site.folder / "repo"
    repo.mkdir()
    site.home.rename(repo / "fleet")
    site.home.symlink_to("repo/fleet")
    site.write("prompts/ops.md", f"<!-- include: {repo}/fleet/prompts/turn.md -->")
    (site.home / "prompts/link.md").symlink_to(site.home / "prompts/all.md")
    site.rules({"role:dev": [f"{site.home}/prompts/dev.md", "../shared.md", "prompts/link.md"],
                "role:ops": ["~/home/prompts/ops.md", "prompts/extra/*.md"]})
    site.write("prompts/extra/a.md", "a")
    site.write("../shared.md", "shared")
    commit(site, repo)
    assert changes(site) == []
    for name in ("prompts/dev", "../shared", "prompts/all", "prompts/turn", "prompts/extra/b"):
        site.write(f"{name}.md", "new")
    assert [(agents, sorted(lines)) for _, agents, lines in changes(site)] == [
        (["ada"], ["+new"] * 3 + ["-all text", "-dev text", "-shared"]),
        (["bo"], ["+new", "+new", "-turn text"])]


def test_a_bad_side_is_named(site):
    assert f"{site.home} is not in git" in site.run("review", status=1).stderr
    commit(site)
    for name in ("nowhere", "--output=x"):
        assert f'"{name}"' in site.run("review", f"--from={name}", status=1).stderr


def test_no_text_breaks_out_of_the_markdown(site):
    commit(site)
    site.ego(**{"a`<b>*": {"role": "dev"}})
    site.write("prompts/dev.md", "`````\n# out\n`````\n")
    add_rules(site, {"mention:`<b>": "prompts/<b>`.md"})
    text = site.run("review", "--markdown", status=1).stdout
    prose = re.sub(r"^(`{3,})diff\n.*?^ {0,3}\1`*$", "", text, flags=re.S | re.M)
    prose = re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", prose)
    assert "+# out" in text and not re.search("[`<*]|# out", prose)


@pytest.mark.parametrize("seed", range(4))
def test_it_names_exactly_the_agents_whose_bytes_differ(site, seed):
    rng = random.Random(seed)
    agents = [f"a{n}" for n in range(6)]

    def text():
        return "\n".join(rng.choices(["x", "y", "z", "", "{{prismfacet.role}}"], k=9))

    def entry():
        return f"prompts/{rng.randrange(6)}.md" + rng.choice(["", " unless role:1", " if role:2"])

    def prompts(home):
        out = site.folder / "out"
        shutil.rmtree(out, ignore_errors=True)
        site.run("render", "--all", "-o", out, "--home", home)
        return {agent: (out / agent / "SYSTEM.md").read_text() for agent in agents}

    for n in range(6):
        site.write(f"prompts/{n}.md", text())
    site.rules({f"role:{n}": [entry(), entry()] for n in range(4)})
    roles = {agent: {"role": str(rng.randrange(4))} for agent in agents}
    site.ego(**roles)
    old = site.folder / "old"
    for _ in range(5):
        shutil.rmtree(old, ignore_errors=True)
        shutil.copytree(site.home, old)
        site.write(f"prompts/{rng.randrange(6)}.md", text())
        add_rules(site, {f"role:{rng.randrange(4)}": [entry(), entry()]})
        roles[rng.choice(agents)]["role"] = str(rng.randrange(4))
        site.ego(**roles)
        before, after = prompts(old), prompts(site.home)
        found = site.json("review", "--from", old)["changes"]
        assert sorted(agent for each in found for agent in each["agents"]) == [
            agent for agent in agents if before[agent] != after[agent]]
        for each in found:
            assert patched(before[each["agents"][0]], each["diff"]) == after[each["agents"][0]]


def patched(text, diff):
    lines, result, done = text.splitlines(True), [], 0
    for line in diff.splitlines(True)[2:]:
        if hunk := re.match(r"@@ -(\d+)", line):
            start = max(int(hunk[1]) - 1, 0)
            result += lines[done:start]
            done = start
            continue
        if line[0] != "+":
            assert lines[done] == line[1:]
            done += 1
        if line[0] != "-":
            result.append(line[1:])
    return "".join(result + lines[done:])


def test_the_manuals_ci_recipe_reports_and_fails_only_on_a_new_problem(site):
    (recipe,) = re.findall(r"^```sh\n(.*?)^```$", PAGE, re.S | re.M)
    summary = site.folder / "summary"
    env = {**site.env, "BASE": "target", "GITHUB_STEP_SUMMARY": str(summary)}
    commit(site)
    site.sh("git branch target; echo better > prompts/dev.md; git commit -qam edit", cwd=site.home)
    site.sh(recipe, cwd=site.home, env=env)
    assert "+better" in summary.read_text()
    site.sh("git rm -q prompts/ops.md; git commit -qm remove", cwd=site.home)
    site.sh(recipe, cwd=site.home, env=env, status=1)
    assert "### New problems" in summary.read_text()


def test_the_manuals_example_prints_what_the_page_says(site):
    shutil.rmtree(site.home)
    site.run("init")
    lines = re.search(r"^```console\n(.*?)^```$", PAGE, re.S | re.M)[1].splitlines(True)
    printed = site.sh("".join(line[2:] for line in lines if line[0] == "$"), cwd=site.folder).stdout
    expected = "".join(line for line in lines if line[0] != "$")
    assert re.fullmatch(re.escape(expected).replace("…", ".*"), printed), printed
