"""What the state erases and what it must not: limits, shares and forget.

What needs time to pass is in unit/test_retention.c.
"""

import fcntl
import random
import re
import sqlite3
from contextlib import closing

import pytest
from composing import MIB, give_chat_layout, give_rule, problems_of, sha256, state_holds
from harness import SANITIZED, scale, wait_until


@pytest.fixture(autouse=True)
def source(site):
    give_chat_layout(site)
    return give_rule(site, "one")


def sql(site, statement, *values):
    with closing(sqlite3.connect(site.state / "history.db", isolation_level=None)) as database:
        return database.execute(statement, values).fetchall()


def chat(site, message):
    return sha256(site.run("render", "ada", "--message", message).stdout)


def logged(site, agent="ada"):
    return [record["promptHash"] for record in site.json("log", agent)["records"]]


def test_a_lower_keep_mib_shrinks_the_files_once_it_has_lasted(site):
    site.mount()
    for i in range(60):
        site.turn("ada", "s", f"{i:8}" * 10000)
    site.status()
    give_chat_layout(site, keepMiB=1)
    site.status()
    assert sql(site, "UPDATE limits SET time = time - 30, uptime = uptime - 30"
               " WHERE pending = ? RETURNING name", -MIB)
    site.status()
    wait_until(lambda: sum(path.stat().st_size for path in site.state.glob("history*")) <= MIB)


@pytest.mark.root
@pytest.mark.parametrize("agent", ["ada", "made-up-$i"])
def test_a_member_of_the_group_cannot_evict_the_turns_of_the_owner(site, agent):
    give_chat_layout(site, keepMiB=2)
    site.folder.chmod(0o755)
    site.mount("--allow-group", "64100")
    turns = [sha256(site.turn("ada", "own", f"{i:8}" * 1000)) for i in range(20)]
    site.sh(f"""for i in {{1..100}}; do
                    folder={site.mnt}/{agent}/sessions/flood
                    printf %40000s. $i | tr ' ' x > $folder/message
                    : < $folder/SYSTEM.md
                done""", cwd="/", user=64001, group=64001, extra_groups=[64100])
    assert site.status()["healthy"] and logged(site)[:20] == turns
    assert 10 < sql(site, "SELECT count(*) FROM records WHERE uid = 64001")[0][0] < 50


@pytest.mark.root
def test_a_member_who_reads_made_up_agents_cannot_evict_the_turns_of_the_owner(site):
    give_chat_layout(site, keepMiB=2)
    site.write("prompts/all.md", "{{prismfacet.agent}}" + "x" * 40000)
    site.rules({"always:always": "prompts/all.md"})
    site.folder.chmod(0o755)
    site.mount("--allow-group", "64100")
    turns = [sha256(site.turn("ada", "own", f"{i:8}" * 1000)) for i in range(20)]
    site.sh(f"cat {site.mnt}/made-up-{{1..100}}/SYSTEM.md > /dev/null",
            cwd="/", user=64001, group=64001, extra_groups=[64100])
    assert site.status()["healthy"] and logged(site)[:20] == turns
    assert 10 < sql(site, "SELECT count(*) FROM records WHERE uid = 64001")[0][0] < 50
    assert (site.state / "history.db").stat().st_size <= 2 * MIB


def give_distinct_prompts(site, count, **settings):
    give_chat_layout(site, **settings)
    agents = [f"a{i}" for i in range(count)]
    for agent in agents:
        site.write(f"prompts/{agent}.md", f"{agent:.<8}" * 3000)
    site.rules({f"agent-id:{agent}": f"prompts/{agent}.md" for agent in agents})
    return agents


@pytest.mark.parametrize("turn", [False, True], ids=["prompts", "turns"])
def test_what_agents_are_served_now_outlasts_keep_mib_and_is_a_problem(site, turn):
    count, keep = scale((100, 1), (10000, 256))
    agents = give_distinct_prompts(site, count, keepMiB=keep)
    site.mount()
    prompts = [site.turn(agent, "s", "hello") if turn else site.read(agent) for agent in agents]
    needed = int(re.search(r"raise keepMiB to (\d+)", problems_of(site))[1])
    for agent in agents:
        site.read(f"{agent}/sessions/s" if turn else agent)
    assert (site.state / "history-2.spool").stat().st_size == 0
    assert sql(site, "SELECT agent, hash FROM records JOIN texts ON texts.id = text"
               " ORDER BY records.id") == list(zip(agents, map(sha256, prompts)))
    give_chat_layout(site, keepMiB=needed)
    assert site.status()["healthy"]


def test_a_prompt_that_left_the_cache_is_not_recorded_again(site, source):
    source.write_text("x" * MIB)
    site.mount()

    def builds_again_and_spools_nothing():
        before = site.status()["counters"]["builds"]
        spooled = 0
        for i in range(20):
            site.read(f"unknown{i}")
            spooled += (site.state / "history-2.spool").stat().st_size
        return site.status()["counters"]["builds"] > before and not spooled
    # Each prompt is offered once more when the daemon first looks for other writers.
    wait_until(builds_again_and_spools_nothing, 60)


def test_a_live_session_does_not_put_forgotten_text_back(site, source):
    site.mount()
    site.turn("ada", "gone", "PRIVATE read")
    (site.mnt / "ada/sessions/gone/message").write_text("PRIVATE unread")
    site.turn("ada", "kept", "public")
    site.run("forget", "ada", "gone")
    for base in ("one", "two", "three"):
        source.write_text(base)
        assert base in site.read("ada/sessions/gone")
        kept = site.read("ada/sessions/kept")
        assert not state_holds(site, "PRIVATE")
        assert site.status()["healthy"] and logged(site)[-1] == sha256(kept)
    assert sha256(site.turn("ada", "gone", "afterwards")) == logged(site)[-1]
    site.unmount()
    site.mount()
    assert sha256(site.turn("ada", "gone", "restarted")) == logged(site)[-1]
    assert not state_holds(site, "PRIVATE")


@pytest.mark.skipif(SANITIZED, reason="a sanitizer reserves far more memory")
def test_forget_needs_less_memory_than_the_history_is_large(site):
    chat(site, "PRIVATE")
    sql(site, "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 48)"
        " INSERT INTO texts SELECT NULL, 'filler' || i, NULL, ?1, zeroblob(?1) FROM n", MIB)
    site.command(["bash", "-c", "ulimit -d 24000; prismfacet forget ada cli"])
    assert not state_holds(site, "PRIVATE")


def test_a_replaced_last_good_answer_leaves_the_disk(site):
    site.mount()
    site.ego(ada={"role": "dev", "note": "PRIVATE" + random.Random(1).randbytes(20000).hex()})
    site.read("ada")
    assert state_holds(site, "PRIVATE")
    site.ego(ada={"role": "dev"})
    site.read("ada")
    wait_until(lambda: not any(b"PRIVATE" in path.read_bytes()
                               for path in site.state.glob("journal*")))


def test_nothing_is_written_while_another_process_writes_or_checkpoints(site):
    first = chat(site, "first")
    with open(site.state / "history.db.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = site.run("render", "ada", "--message", "second")
        assert "locked" in done.stderr and len(sql(site, "SELECT * FROM records")) == 1
    assert logged(site) == [first, sha256(done.stdout)]
