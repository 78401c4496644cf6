"""Routers that misbehave cannot hurt the mount."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from dropins import BLUE, FILES, RED, drop_in, prepare, report
from harness import descendants, is_running, wait_until
from smallhome import is_marker, problems

DEADLINE = 2
HANG = {"c": "for (;;) pause();", "js": "for (;;);", "sh": "trap '' TERM HUP; sleep 600"}
IF_BROKEN = {
    "c": 'if (!access("broken", F_OK)) { %s return 0; }',
    "js": 'if (fs.existsSync("broken")) { %s }',
    "sh": "if [ -e broken ]; then %s; exit; fi\n",
}
IF_STUCK = {
    "c": 'if (!strncmp(call->agent, "stuck", 5)) { fclose(fopen(call->agent, "w")); %s }',
    "js": 'if (agentId.startsWith("stuck")) { fs.writeFileSync(agentId, ""); %s }',
    "sh": 'case $1 in stuck*) : > "$1"; %s; esac\n',
}
FAULTS = {
    "c crashes": ("raise(SIGSEGV);", "signal 11"),
    "c exits": ("exit(0);", "exited with status 0"),
    "c hangs": (HANG["c"], "timed out"),
    "c fails": ('return call->fail(call, "no %s", "luck \\xff");', "no luck"),
    "c floods its log": ('for (;;) printf("%9999d", 1);', "flooded"),
    "c floods its keys": ('for (int i = 0; i < 999999; i++) call->key(call, "red");', "flooded"),
    "c gives invalid text": ('call->key(call, "r\\xff");', "invalid key"),
    "c closes our socket": ("close(3); pause();", "signal 9"),
    "c writes to our socket": ('write(3, "\\1\\0\\0\\0?", 5);', "malformed"),
    "c reads the mount": ('fopen("../mnt/ada/SYSTEM.md", "r");', "mount"),
    "c reads the mount through us": (
        'return call->read(call, "../mnt/ada/SYSTEM.md", &(struct pf_file){0});', "mount"),
    "js crashes": ('process.kill(process.pid, "SIGKILL");', "signal 9"),
    "js exits": ("process.exit(3);", "exited with status 3"),
    "js throws": ('throw new Error("no luck");', "no luck"),
    "js throws later": ('await new Promise(() => setTimeout(() => { throw 1; }));', "exited"),
    "js never settles": ("await new Promise(() => {});", "timed out"),
    "js floods its log": ('for (;;) fs.writeSync(1, "x".repeat(4096));', "flooded"),
    "js gives a number": ("return 7;", "invalid key"),
    "js gives invalid text": ('return "\\ud800";', "invalid key"),
    "js reads the mount": ('await fs.promises.readFile("../mnt/ada/SYSTEM.md");', "mount"),
    "sh crashes": ("echo blue; kill -SEGV $$", "signal 11"),
    "sh exits": ("echo blue; exit 3", "exited with status 3"),
    "sh hangs": (HANG["sh"], "timed out"),
    "sh floods its output": ("yes", "flooded"),
    "sh floods its log": ("yes >&2", "flooded"),
    "sh gives invalid text": ("printf 'r\\377'", "invalid key"),
    "sh gives a NUL": ("printf 'red\\0'", "invalid key"),
    "sh gives a long key": ("printf %0256d 1", "invalid key"),
    "sh reads the mount": ('cat "../mnt/$1/SYSTEM.md"', "mount"),
    "sh reads it in a new session": ('setsid -w cat "../mnt/$1/SYSTEM.md"', "routers/team"),
    "sh reads our status": ("cat ../mnt/.prismfacet/status.json", "mount"),
    "sh changes a rule": ("echo prompts/a.md > ../mnt/rules/team:red", "mount"),
    "sh reloads": ("echo > ../mnt/.prismfacet/reload", "mount"),
}


@pytest.fixture(autouse=True)
def prepared(site):
    site.env["LC_ALL"] = "C"
    prepare(site)


def timed_read(site, agent):
    start = time.monotonic()
    return site.read(agent), time.monotonic() - start


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failing_router_leaves_its_last_keys_or_a_marker(site, fault):
    kind, (body, cause) = fault.split()[0], FAULTS[fault]
    drop_in(site, kind, IF_BROKEN[kind] % body + RED[kind])
    site.mount()
    assert site.read("ada") == "B\n"
    broken = site.write("broken", "")
    with ThreadPoolExecutor() as pool:
        known, new = pool.map(site.read, ["ada", "bob"])
    assert known == "B\n" and is_marker(new) and "team" in new
    assert f"{FILES[kind]}: " in problems(site) and cause in problems(site)
    assert report(site)["state"] == "failing"
    assert cause in site.run("status", status=1).stdout

    broken.unlink()
    site.sh("echo > .prismfacet/reload" if "timed out" in problems(site) else ":")
    assert (site.read("ada"), site.read("bob"), problems(site)) == ("B\n", "B\n", "")


def test_the_last_good_keys_survive_a_restart_and_no_key_is_one_of_them(site):
    drop_in(site, "sh", '[ "$1" != ada ] || echo red')
    site.mount()
    assert (site.read("ada"), site.read("bob")) == ("B\n", "")
    site.kill()
    drop_in(site, "sh", "exit 1")
    site.mount()
    assert (site.read("ada"), site.read("bob")) == ("B\n", "")
    assert is_marker(site.read("eve"))
    assert site.run("render", "ada").stdout == "B\n"
    assert "exited with status 1" in site.run("check", status=1).stdout


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.alone
def test_a_hang_for_one_agent_delays_no_other_and_then_not_that_one(site, kind):
    drop_in(site, kind, IF_STUCK[kind] % HANG[kind] + RED[kind])
    site.mount()
    with ThreadPoolExecutor(16) as pool:
        stuck = [pool.submit(timed_read, site, "stuck") for _ in range(16)]
        wait_until((site.home / "stuck").exists)
        assert [site.read(f"agent{n}") for n in range(10)] == ["B\n"] * 10
        site.sh("ls . rules; echo prompts/a.md > rules/team:green")
        assert not any(read.done() for read in stuck)
    assert all(is_marker(read.result()[0]) and read.result()[1] < 2 * DEADLINE for read in stuck)
    text, seconds = timed_read(site, "stuck")
    assert is_marker(text) and seconds < DEADLINE / 2


@pytest.mark.alone
def test_status_and_others_answer_while_many_agents_hang(site):
    drop_in(site, "c", IF_STUCK["c"] % HANG["c"] + RED["c"])
    site.mount()
    agents = [f"stuck{n}" for n in range(20)]
    with ThreadPoolExecutor(len(agents)) as pool:
        stuck = [pool.submit(site.read, agent) for agent in agents]
        wait_until(lambda: all((site.home / agent).exists() for agent in agents))
        assert site.read("ada") == "B\n"
        assert not any(read.done() for read in stuck)
        assert report(site)["failures"] == 0


def test_hangs_for_some_agents_do_not_shorten_the_deadline_of_others(site):
    drop_in(site, "sh", IF_STUCK["sh"] % HANG["sh"] + "sleep 0.4; " + RED["sh"])
    site.mount()
    with ThreadPoolExecutor(4) as pool:
        assert all(map(is_marker, pool.map(site.read, [f"stuck{n}" for n in range(4)])))
    assert site.read("ada") == "B\n"


@pytest.mark.once
@pytest.mark.slow
def test_a_router_that_hung_is_tried_again_unasked(site):
    drop_in(site, "sh", IF_BROKEN["sh"] % HANG["sh"] + RED["sh"])
    broken = site.write("broken", "")
    site.mount()
    assert is_marker(site.read("ada"))
    broken.unlink()
    wait_until(lambda: site.read("ada") == "B\n", 30)
    assert problems(site) == ""


def half_copied(site):
    whole = drop_in(site, "c", BLUE["c"], target="whole.so").read_bytes()
    site.write(FILES["c"], whole[:len(whole) // 3])


UNLOADABLE = {
    "c of another ABI": (lambda site: drop_in(site, "c", "", members=".abi = 99"), "version 99"),
    "c half copied": (half_copied, "half copied"),
    "c empty": (lambda site: site.write(FILES["c"], ""), "does not load"),
    "c with no descriptor": (lambda site: site.compile_router("int x;", FILES["c"]), "define"),
    "c with no resolve": (lambda site: drop_in(site, "c", "", members=".resolve = 0"), "resolve"),
    "c with a missing symbol": (lambda site: drop_in(site, "c", "void f(void); f();"), "symbol"),
    "c that crashes as it loads": (lambda site: drop_in(
        site, "c", "", "__attribute__((constructor)) void f(void) { abort(); }"), "signal 6"),
    "c that hangs as it loads": (lambda site: drop_in(
        site, "c", "", "__attribute__((constructor)) void f(void) { pause(); }"), "timed out"),
    "js half copied": (lambda site: drop_in(site, "js", "if (x) {"), "SyntaxError"),
    "js with no resolve": (lambda site: site.write(FILES["js"], "export let x;"), "resolve"),
    "js that reads the mount as it loads": (lambda site: drop_in(
        site, "js", "", 'fs.readFileSync("../mnt/ada/SYSTEM.md");'), "mount"),
}


@pytest.mark.parametrize("fault", UNLOADABLE)
def test_a_replacement_that_does_not_load_leaves_the_old_one_in_force(site, fault):
    kind, (spoil, cause) = fault.split()[0], UNLOADABLE[fault]
    drop_in(site, kind, RED[kind])
    site.mount()
    assert site.read("ada") == "B\n"
    spoil(site)
    assert (site.read("ada"), site.read("bob")) == ("B\n", "B\n")
    assert f"{FILES[kind]}: " in problems(site) and cause in problems(site)
    assert cause in report(site)["lastError"]
    drop_in(site, kind, BLUE[kind])
    assert (site.read("ada"), problems(site)) == ("C\n", "")


@pytest.mark.parametrize("name, content, cause", [
    ("team.so", "\x7fELF", "does not load"),
    ("team.ts", "export function resolve(: string {", "does not load"),
    ("team", "#!/bin/sh\r\necho red\r\n", "CRLF"),
])
def test_a_router_that_never_worked_leaves_a_marker(site, name, content, cause):
    site.write(f"routers/{name}", content, 0o755)
    site.mount()
    assert is_marker(site.read("ada"))
    assert f"routers/{name}: " in problems(site) and cause in problems(site)


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("place, mode", [("file", 0o757), ("file", 0o775), ("folder", 0o777)])
def test_a_router_that_others_can_write_to_is_refused(site, kind, place, mode):
    router = drop_in(site, kind, RED[kind])
    path = router if place == "file" else router.parent
    path.chmod(mode)
    site.mount()
    assert is_marker(site.read("ada"))
    assert f"{FILES[kind]}: refused" in problems(site)
    path.chmod(0o755)
    assert (site.read("ada"), problems(site)) == ("B\n", "")
    path.chmod(mode)
    newer = drop_in(site, kind, BLUE[kind], target="newer")
    newer.chmod(mode if place == "file" else 0o755)
    newer.rename(router)
    assert site.read("ada") == "B\n" and "refused" in problems(site)


@pytest.mark.root
def test_a_router_of_another_user_is_refused(site):
    os.chown(drop_in(site, "sh", "touch ran"), 65534, 65534)
    site.mount()
    assert is_marker(site.read("ada")) and "another user" in problems(site)
    assert not (site.home / "ran").exists()


@pytest.mark.parametrize("kind", FILES)
def test_helpers_that_are_killed_are_replaced_unnoticed(site, kind):
    drop_in(site, kind, RED[kind])
    site.mount()
    helpers = descendants(site.pid)
    for pid in helpers:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, helpers)))
    assert (site.read("ada"), problems(site)) == ("B\n", "")


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("end", ["kill", "unmount"])
def test_no_helper_outlives_the_daemon_even_while_it_hangs(site, kind, end):
    drop_in(site, kind, IF_STUCK[kind] % HANG[kind] + RED[kind])
    site.mount()
    with ThreadPoolExecutor() as pool:
        pool.submit(site.read, "stuck")
        wait_until((site.home / "stuck").exists)
        helpers = set(descendants(site.pid))  # on a busy machine, its 2 s may be over soon
        assert site.read("ada") == "B\n"
        helpers.update(descendants(site.pid))
        assert len(helpers) >= 2
        getattr(site, end)()
    wait_until(lambda: not any(map(is_running, helpers)), what="the helpers to end")
