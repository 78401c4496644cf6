"""metrics.prom, the script that copies it for node_exporter, and the alert rules."""

import pytest
from harness import ROOT, wait_until
from test_ask import TURN, Asker, line

SHIPPED = ROOT / "contrib/prometheus"


def parse(text):
    pairs = (row.split() for row in text.splitlines() if not row.startswith("#"))
    return {name.removeprefix("prismfacet_"): float(value) for name, value in pairs}


def checked(site, text):
    site.command(["promtool", "check", "metrics"], input=text)
    return parse(text)


def metrics(site):
    return parse(site.read(".prismfacet", "metrics.prom"))


def test_promtool_accepts_metrics_that_count_what_happened(site):
    site.ego(ada={}, bob={})
    site.write("prompts/a.md", "Be brief.")
    site.rules({"agent:bob": "prompts/a.md"})
    site.run("trial", "start", "terse", "prompts/a.md")
    site.mount()
    site.read("ada")
    site.read("bob", "build.json")
    site.turn("ada", "files", "hello")
    asker = Asker(site)
    request = line({**TURN, "message": "hello"})
    asker.write(request[:5])
    asker.write(request[5:])
    assert "promptHash" in asker.read()
    asker.close()
    site.sh("echo missing.md > rules/agent:ada", status=None)
    wait_until(lambda: metrics(site)["ask_duration_seconds_count"])

    found = checked(site, site.read(".prismfacet", "metrics.prom"))
    status = site.status()
    expected = {
        "healthy": 1, "problems": 0, "agents": 2, "sessions": 2, "trials": 1,
        "prompts_served_total": 4, "turns_served_total": 2,
        "refusals_total": 1, "unrecorded_total": 0,
        "open_duration_seconds_count": 3, 'open_duration_seconds_bucket{le="10"}': 3,
        "ask_duration_seconds_count": 1, "builds_total": status["counters"]["builds"],
        "start_time_seconds": status["startedMs"] // 1000,
        f'build_info{{version="{status["version"]}"}}': 1}
    assert {name: found[name] for name in expected} == expected
    assert found["open_duration_seconds_sum"] > 0 and found["ask_duration_seconds_sum"] > 0


def test_neither_a_scrape_nor_a_stat_counts_as_a_read(site):
    site.mount()
    site.read("ada")
    before, records = metrics(site), site.read("ada", "history.jsonl")
    (site.mnt / "ada/SYSTEM.md").stat()
    assert metrics(site) == before
    assert site.read("ada", "history.jsonl") == records


def test_only_those_who_may_read_the_status_may_read_the_metrics(site):
    control = site.mount() / ".prismfacet"
    assert (control / "metrics.prom").stat().st_mode == (control / "status.json").stat().st_mode


def test_500_agents_have_the_same_series_as_one(site):
    site.ego(ada={})
    site.mount()
    few = metrics(site)
    agents = [f"agent{number}" for number in range(500)]
    site.ego(**{agent: {} for agent in agents})
    for agent in agents:
        site.turn(agent, agent, "hello")
    many = metrics(site)
    assert (few["agents"], many["agents"]) == (1, 500)
    assert many.keys() == few.keys()


def test_problems_are_counted_past_those_that_the_status_lists(site):
    site.rules({f"agent:a{number}": f"missing{number}.md" for number in range(150)})
    site.mount()
    found = metrics(site)
    assert (found["healthy"], found["problems"], found["rules"]) == (0, 150, 150)


def test_a_new_daemon_counts_from_zero_and_tells_of_the_restart(site):
    site.mount()
    site.read("ada")
    assert metrics(site)["prompts_served_total"] == 1
    site.crash()
    found = metrics(site)
    assert (found["daemon_restarts_total"], found["prompts_served_total"]) == (1, 0)


def test_the_copy_of_a_dead_mount_keeps_no_good_numbers(site):
    def collect():
        site.command([SHIPPED / "collect", site.mnt, site.folder])
        return checked(site, (site.folder / "prismfacet.prom").read_text())

    site.mount()
    alive = collect()
    assert (alive["up"], alive["healthy"]) == (1, 1)
    site.kill()
    dead = collect()
    assert dead.keys() == {"up", "collected_time_seconds"} and dead["up"] == 0


@pytest.mark.once
def test_the_alerts_fire_when_they_should_and_only_then(site):
    site.command(["promtool", "check", "rules", "--lint-fatal", SHIPPED / "alerts.yml"])
    site.command(["promtool", "test", "rules", ROOT / "tests/mount/alerts_test.yml"])
