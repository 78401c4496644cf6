"""A mount stays up: what readers see when its daemon crashes, hangs or is replaced."""

import errno
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import PREFIX, ROOT, is_mounted, is_running, wait_until
from smallhome import furnish
from stress import edition

REQUEST = b'{"agent": "ada", "session": "s", "message": "deploy"}\n'


@pytest.fixture
def program(site):
    """An installation of our own, which a test may break."""
    furnish(site)
    site.rules({"role:developer": "prompts/a.md", "mention:deploy": "prompts/c.md"})
    shutil.copytree(PREFIX, site.folder / "prefix", symlinks=True)
    site.may_restart = True
    return site.folder / "prefix/bin/prismfacet"


@pytest.fixture(params=["crash", "restart"])
def replace(site, program, request):
    """Mounts, and gives a way to replace the daemon."""
    site.mount(program=program)

    def replace():
        before = site.pid
        site.crash() if request.param == "crash" else site.run("restart")
        assert int(site.read(".prismfacet", "pid")) != before
    return replace


def test_an_open_descriptor_keeps_its_version_with_its_pages_dropped(site, replace):
    site.write("prompts/a.md", edition("a", 1))
    names = "SYSTEM.md", "explain.txt", "history.jsonl"
    texts = [site.read("ada", name) for name in names]
    files = [open(site.mnt / "ada" / name, "rb", buffering=0) for name in names]
    site.write("prompts/a.md", edition("a", 2))
    for _ in range(2):
        assert site.read("ada") == edition("a", 2) + "\n"
        replace()
    for file, text in zip(files, texts):
        with file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            assert file.read().decode() == text
            assert os.fstat(file.fileno()).st_size == len(text.encode())


def test_an_unchanged_prompt_keeps_its_time_and_its_one_record(site, replace):
    site.read("ada")
    before = (site.mnt / "ada/SYSTEM.md").stat()
    replace()
    site.read("ada")
    after = (site.mnt / "ada/SYSTEM.md").stat()
    assert (after.st_mtime_ns, after.st_ino) == (before.st_mtime_ns, before.st_ino)
    assert len(site.json("log", "ada")["records"]) == 1


def test_a_current_folder_and_a_listing_under_way_go_on(site, replace):
    agents = {f"agent-{n:04}": {} for n in range(3000)}
    site.ego(ada={"role": "developer"}, **agents)
    with subprocess.Popen(["sh", "-c", "echo; read x; cat SYSTEM.md; ls"], cwd=site.mnt / "ada",
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        shell.stdout.readline()
        with os.scandir(site.mnt) as listing:
            names = [next(listing).name]
            site.ego(ada={"role": "developer"})
            replace()
            names += [entry.name for entry in listing]
        assert sorted(names) == sorted([*agents, "ada", "rules", ".prismfacet"])
        assert shell.communicate("\n", 30)[0].split()[:2] == ["A", "SYSTEM.md"]


@pytest.mark.root
def test_a_bind_mount_goes_on(site, replace):
    bound = site.folder / "bound"
    bound.mkdir()
    site.command(["mount", "--bind", site.mnt / "ada", bound])
    try:
        replace()
        site.write("prompts/a.md", "New")
        assert (bound / "SYSTEM.md").read_text() == "New\n"
    finally:
        site.command(["umount", bound])


def test_a_finished_turn_stays_and_is_recorded_once(site, replace):
    assert site.turn("ada", "read", "deploy") == "A\n\nC\n"
    (site.mnt / "ada/sessions/unread/message").write_text("deploy")
    site.turn("ada", "removed", "deploy")
    site.sh("rm -r ada/sessions/removed")
    replace()
    assert sorted(os.listdir(site.mnt / "ada/sessions")) == ["read", "unread"]
    for session in "read", "unread":
        assert site.read("ada", f"sessions/{session}/SYSTEM.md") == "A\n\nC\n"
        assert len(site.json("log", "ada", "--session", session)["records"]) == 1


def test_open_writers_and_temporary_files_go_on(site, replace):
    (site.mnt / "rules/.role:new.swp").write_text("prompts/c.md\n")
    with open(site.mnt / "rules/role:developer", "ab", buffering=0) as rule, \
            open(site.mnt / "ada/sessions/chat/message", "wb", buffering=0) as message:
        rule.write(b"prompts/b.md\nprompts/")
        message.write(b"dep")
        replace()
        rule.write(b"c.md\n")
        message.write(b"loy")
    os.rename(site.mnt / "rules/.role:new.swp", site.mnt / "rules/role:new")
    rules = site.stored_rules()
    assert rules["role:developer"] == ["prompts/a.md", "prompts/b.md", "prompts/c.md"]
    assert rules["role:new"] == "prompts/c.md"
    assert site.read("ada", "sessions/chat/message") == "deploy"


def test_a_crash_before_the_kernels_first_request_is_answered_hangs_nobody(site, program):
    for _ in range(30):
        site.mount(program=program)
        site.crash()
        assert site.command(["cat", site.mnt / "ada/SYSTEM.md"], timeout=20).stdout == "A\n"
        site.unmount()


def test_an_idle_ask_descriptor_goes_on(site, replace):
    with open(site.mnt / ".prismfacet/ask", "r+b", buffering=0) as ask:
        for _ in range(2):
            ask.write(REQUEST)
            assert json.loads(ask.read(4096))["turn"].strip() == "C"
            replace()


def test_requests_and_half_an_answer_outlast_a_restart_and_fail_after_a_crash(site, program):
    site.mount(program=program)
    with open(site.mnt / ".prismfacet/ask", "r+b", buffering=0) as ask:
        ask.write(REQUEST * 2 + REQUEST[:9])
        start = ask.read(9)
        site.run("restart")
        ask.write(REQUEST[9:])
        for line in start + ask.read(4096), ask.read(4096), ask.read(4096):
            assert json.loads(line)["turn"].strip() == "C"

        ask.write(REQUEST)
        site.crash()
        for call in lambda: ask.read(4096), lambda: ask.write(REQUEST):
            with pytest.raises(OSError) as failure:
                call()
            assert failure.value.errno == errno.EIO
    assert "open the file again" in site.errors()


def test_status_shows_the_restarts_and_the_last_cause(site, program):
    site.mount(program=program)
    assert (site.status()["restarts"], site.status()["keeperPid"]) == (0, site.keeper.pid)
    site.run("restart", site.mnt)
    assert "asked to restart" in site.status()["lastRestartCause"]
    site.crash()
    assert "2 restarts of the daemon; the last time, it was ended by SIGKILL" in site.run(
        "status").stdout


@pytest.mark.parametrize("script, cause", [
    (None, "cannot run"), ("exit 3", "exited with status 3"),
    (f"PRISMFACET_KEEPER=99 exec {PREFIX}/bin/prismfacet \"$@\"", "version 99"),
], ids=["missing", "failing", "of another version"])
def test_the_old_daemon_stays_if_the_new_program_does_not_start(site, program, script, cause):
    site.mount(program=program)
    before = site.pid
    program.unlink()
    if script:
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
    assert cause in site.run("restart", status=1).stderr
    assert (site.read("ada"), int(site.read(".prismfacet", "pid"))) == ("A\n", before)


@pytest.mark.slow
def test_a_daemon_that_stops_answering_is_replaced(site, program):
    site.mount(program=program)
    stopped = site.pid
    os.kill(stopped, signal.SIGSTOP)
    began = time.monotonic()
    assert site.read("ada") == "A\n" and time.monotonic() - began < 5
    assert not is_running(stopped) and "stopped answering" in site.status()["lastRestartCause"]


def test_a_request_that_crashes_the_daemon_again_and_again_gets_an_error(site, program):
    shim = site.folder / "shim.so"
    site.command(["cc", "-shared", "-fPIC", "-o", shim, ROOT / "tests/mount/crash_on_open.c"])
    site.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    site.settings(agents={"eve": {"workspace": "work", "layout": "poison.json"}})
    site.write("poison.json", {"base": [{"section": "workspace", "file": "poison.md"}]})
    site.write("work/poison.md", "Poison")
    site.mount(program=program, wrapper=["prlimit", "--core=0", "env", f"LD_PRELOAD={shim}"])
    with pytest.raises(OSError) as failure:
        site.read("eve")
    assert failure.value.errno == errno.EIO
    assert site.read("ada") == "A\n" and "SIGSEGV" in site.status()["lastRestartCause"]


@pytest.mark.slow
def test_with_no_daemon_reads_fail_in_time_and_the_keeper_keeps_trying(site, program):
    site.mount(program=program)
    with open(site.mnt / "ada/SYSTEM.md") as file:
        away = program.rename(program.with_name("away"))
        site.crash()
        began = time.monotonic()
        for _ in range(3):
            with pytest.raises(OSError) as failure:
                site.read("ada")
            assert failure.value.errno == errno.EIO and time.monotonic() - began < 5
        assert "cannot run" in site.run("restart", site.mnt, status=1).stderr
        away.rename(program)
        wait_until(lambda: os.access(site.mnt / "ada/SYSTEM.md", os.R_OK))
        assert site.read("ada") == file.read() == "A\n"


@pytest.mark.parametrize("whom", ["keeper", "daemon"])
def test_sigterm_to_either_ends_the_mount(site, program, whom):
    site.mount(program=program)
    site.crash()
    daemon = int(site.read(".prismfacet", "pid"))
    keeper, site.keeper = site.keeper, None
    os.kill(keeper.pid if whom == "keeper" else daemon, signal.SIGTERM)
    assert keeper.wait(30) == 0 and not is_mounted(site.mnt) and not is_running(daemon)


def test_the_daemon_ends_with_its_keeper_and_the_next_mount_clears_the_dead_one(site, program):
    site.mount(program=program)
    daemon = site.pid
    keeper, site.keeper = site.keeper, None
    keeper.kill()
    keeper.wait(30)
    threads = Path(f"/proc/{daemon}/task")
    wait_until(lambda: not is_running(daemon) and len(list(threads.glob("*"))) < 2)
    assert "prismfacet mount" in site.run("status", status=1).stderr
    site.mount()
    assert site.read("ada") == "A\n"


@pytest.mark.root
def test_another_user_cannot_restart_a_mount(site, program):
    site.folder.chmod(0o755)
    site.mount("--allow-group", "64100", program=program)
    done = site.command([program, "restart", site.mnt], status=1, user=64001, group=64100)
    assert "only the owner" in done.stderr and site.status()["restarts"] == 0
