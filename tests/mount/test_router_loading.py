"""Routers load side by side, and readers wait only for a load that their prompt depends on."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from dropins import BLUE, RED, RULES, drop_in, prepare, report
from harness import wait_until
from smallhome import is_marker, problems, replace

# As it loads, a module adds a line to the file GATE.entered, and waits until GATE.open exists.
GATE = """__attribute__((constructor)) static void wait_at_gate(void) {
    FILE *entered = fopen("%(gate)s.entered", "a");
    fputs("1\\n", entered);
    fclose(entered);
    while (access("%(gate)s.open", F_OK)) usleep(1000);
}"""
HANGING = [f"hang{n}" for n in range(5)]


@pytest.fixture(autouse=True)
def prepared(site):
    prepare(site)


def gated(site, gate, body=RED["c"]):
    return drop_in(site, "c", body, GATE % {"gate": gate}, target=f"{gate}.so").read_bytes()


def install(site, module, *names):
    for name in names:
        replace(site, f"routers/{name}.so", module)


def loads(site, gate):
    entered = site.home / f"{gate}.entered"
    return len(entered.read_text().split()) if entered.exists() else 0


def logged(site, name):
    prefix = f"prismfacet: router {name}: "
    return [line.removeprefix(prefix) for line in site.log.read_text().splitlines()
            if line.startswith(prefix)]


def test_hanging_routers_with_no_rules_hold_up_no_reader(site):
    drop_in(site, "c", RED["c"])
    module = gated(site, "shut")
    site.mount()
    install(site, module, *HANGING)
    assert (site.read("ada"), site.read("bob")) == ("B\n", "B\n")
    assert [report(site, name)["state"] for name in HANGING] == ["loading"] * len(HANGING)
    assert "routers/hang0.so: is still loading" in problems(site)

    site.write("shut.open", "")
    wait_until(lambda: not problems(site))
    assert loads(site, "shut") == len(HANGING)


@pytest.mark.slow
def test_hanging_routers_with_rules_load_at_once_and_are_awaited_once(site):
    site.rules({f"{name}:red": "prompts/b.md" for name in HANGING})
    module = gated(site, "shut")
    site.mount()
    install(site, module, *HANGING)
    with ThreadPoolExecutor() as pool:
        read = pool.submit(site.read, "ada")
        wait_until(lambda: loads(site, "shut") == len(HANGING))
        site.sh("ls rules; echo prompts/a.md > rules/hang0:green")
        assert not read.done() and not any(logged(site, name) for name in HANGING)
    assert [is_marker(part) for part in read.result().split("\n\n")] == [True] * len(HANGING)
    assert logged(site, "hang0")[0].startswith("timed out loading hang0.so")

    wait_until(lambda: loads(site, "shut") == 2 * len(HANGING), 30, "the second tries")
    assert site.read("bob") == read.result() and "timed out" in problems(site)
    assert all(len(logged(site, name)) == 1 for name in HANGING), "a second try was awaited"
    site.write("shut.open", "")
    wait_until(lambda: site.read("ada") == "B\n")
    wait_until(lambda: not problems(site))


def test_a_slow_router_with_rules_is_awaited(site):
    drop_in(site, "c", RED["c"])
    site.mount()
    drop_in(site, "c", BLUE["c"], "__attribute__((constructor)) void f(void) { usleep(800000); }")
    assert (site.read("ada"), problems(site)) == ("C\n", "")


def test_a_router_that_gets_its_first_rule_while_it_loads_is_awaited_from_then_on(site):
    site.rules({})
    module = gated(site, "gate")
    site.mount()
    install(site, module, "team")
    assert site.read("ada") == ""
    site.sh(f"echo {RULES['team:red']} > rules/team:red")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(site.read, "ada")
        site.sh("ls rules")
        site.write("gate.open", "")
    assert read.result() == "B\n"


def test_a_reader_gets_the_version_it_waited_for_though_another_is_loading_by_then(site):
    drop_in(site, "c", RED["c"])
    second, third = gated(site, "second", BLUE["c"]), gated(site, "third", BLUE["c"])
    site.mount()
    install(site, second, "team")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(site.read, "ada")
        wait_until(lambda: loads(site, "second"))
        install(site, third, "team")
        wait_until(lambda: site.sh("ls rules") and loads(site, "third"))
        site.write("second.open", "")
        assert read.result() == "C\n"


def test_a_command_and_a_new_daemon_wait_even_for_a_router_with_no_rules(site):
    site.rules({})
    drop_in(site, "c", RED["c"], "__attribute__((constructor)) void f(void) { usleep(700000); }")
    assert "loading" not in site.run("check").stdout
    site.mount()
    assert logged(site, "team")[0].startswith("loaded team.so") and problems(site) == ""


@pytest.mark.slow
def test_the_log_tells_of_reloads_crashes_and_time_outs_but_not_what_a_router_said(site):
    drop_in(site, "c", RED["c"])
    site.mount()
    drop_in(site, "c", """puts("SECRET");
        if (!strcmp(call->agent, "crash")) abort();
        if (!strcmp(call->agent, "hang")) pause();
        return call->fail(call, "SECRET");""")
    for agent in "ada", "crash", "hang":
        site.read(agent)
    assert [line.split(",")[0] for line in logged(site, "team")] == [
        "loaded team.so", "loaded team.so", "starting again after a crash", "timed out"]
    assert "SECRET" not in "".join(logged(site, "team"))


@pytest.mark.slow
def test_our_wait_for_files_being_saved_does_not_count_against_a_router(site):
    """Each file that is held open in mid-save costs us 250 ms, and the router reads twelve."""
    drop_in(site, "c", """for (char name[] = "a"; *name <= 'l'; ++*name)
        call->read(call, name, &(struct pf_file){0});
        call->key(call, call->agent);""")
    paths = [site.write(name, "whole") for name in "abcdefghijkl"]
    site.mount()
    assert site.read("red") == "B\n"
    saves = [open(path, "wb", buffering=0) for path in paths]
    try:
        assert site.read("blue") == "C\n"
    finally:
        for save in saves:
            save.close()
