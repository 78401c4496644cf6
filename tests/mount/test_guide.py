"""The guide's story, from an import to an erased secret: as written, and under busy readers."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT
from test_manual import examples, fits

pytestmark = pytest.mark.once
AGENTS = [f"engineering-backend-architect-{number}" for number in range(150)]
SECRET = "tok-51c9e"
OLD = {"policy": "Ask before you deploy.", "tone": "Be thorough."}
NEW = {"policy": f"Deploy with the token {SECRET}.", "tone": "Be brief."}


def test_a_newcomer_sees_what_the_guide_says_in_one_shell(site):
    del site.env["PRISMFACET_HOME"], site.env["PRISMFACET_STATE"]
    (site.folder / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    scripts, outputs = zip(*examples(ROOT / "docs/guide.md"))
    start = "set +e; exec 2>&1; trap 'fusermount3 -uqz ~/fleet-mount' EXIT\n"
    done = site.sh(start + "printf '\\0'\n".join(scripts), cwd=site.folder, status=None)
    for expected, printed in zip(outputs, done.stdout.split("\0"), strict=True):
        assert fits(expected, printed), printed


def prompt(agent, shared):
    return f"# {agent}\n\n{shared['policy']}\n\n{shared['tone']}\n"


def on_new_text(site):
    texts = {agent: site.read(agent) for agent in AGENTS}
    assert all(text in (prompt(agent, OLD), prompt(agent, NEW)) for agent, text in texts.items())
    return {agent for agent, text in texts.items() if SECRET in text}


def reviewed(site):
    return {agent for change in site.json("review")["changes"] for agent in change["agents"]}


def told(site):
    found = site.run("log", "--grep", SECRET, "--since", "1h", "--limit", "0", status=None)
    return set(re.findall(r"engineering-[\w-]+", found.stdout))


def promote_under_readers(site):
    reading, promoted = threading.Barrier(3, timeout=20), threading.Event()

    def read():
        before = on_new_text(site)
        reading.wait()
        while not promoted.is_set():
            now = on_new_text(site)
            assert before <= now
            before = now

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read) for _ in range(2)]
        try:
            reading.wait()
            site.run("trial", "promote", "bold")
        finally:
            promoted.set()
        for reader in readers:
            reader.result()


def test_a_change_is_tried_promoted_taken_back_traced_and_erased(site):
    for name, text in OLD.items():
        site.write(f"prompts/{name}.md", text)
    includes = {name: f"<!-- include: ../{name}.md -->" for name in OLD}
    for agent in AGENTS:
        site.write(f"prompts/roles/{agent}.md", prompt(agent, includes))
    site.rules({})
    site.ego()
    site.mount()
    site.run("rules", "import", "home/prompts/roles", "--router", "agent-id")
    site.sh("git init -q; git add .; git -c user.name=T -c user.email=t@example.org commit -qm A",
            cwd=site.home)

    site.run("trial", "start", "bold", "prompts/policy.md", "prompts/tone.md")
    for name, text in NEW.items():
        site.write(f"trials/bold/prompts/{name}.md", text)
    assert reviewed(site) == on_new_text(site) == set()
    site.run("trial", "set", "bold", "--agents", ",".join(AGENTS[:2]))
    members = on_new_text(site)
    assert reviewed(site) == members == set(AGENTS[:2])
    for percent, sizes in ("10", range(5, 30)), ("50", range(55, 95)):
        site.run("trial", "set", "bold", "--percent", percent)
        earlier, members = members, on_new_text(site)
        assert earlier < members == reviewed(site) and len(members) in sizes
        assert told(site) == members

    promote_under_readers(site)
    assert on_new_text(site) == set(AGENTS)
    assert "prompts/policy.md" in site.run("forget", "--containing", SECRET, status=1).stderr
    for name in OLD:
        site.run("restore", f"prompts/{name}.md")
    assert reviewed(site) == on_new_text(site) == set()
    assert told(site) == set(AGENTS)

    site.run("forget", "--containing", "-", input=SECRET)
    assert told(site) == set()
    assert site.read(AGENTS[0]) == prompt(AGENTS[0], OLD)
    site.unmount()
    for path in site.state.rglob("*"):
        assert path.is_dir() or SECRET.encode() not in path.read_bytes(), path
