"""The life of a mount, and the shape of its tree."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, SANITIZED, descendants, is_mounted, is_running, pss_kib, wait_until
from smallhome import furnish


@pytest.fixture(autouse=True)
def furnished(site):
    furnish(site)


def mount_table():
    return Path("/proc/self/mounts").read_text()


def detach(site):
    """Mounts as a user does. The run ends only once the daemon has let go of its output."""
    site.run("mount", "mnt")
    return site.status()["pid"]


def crash(pid):
    """Kills the daemon's keeper, which leads its session."""
    os.kill(os.getsid(pid), signal.SIGKILL)
    wait_until(lambda: not is_running(pid))


def test_mount_returns_once_reads_work_and_unmount_ends_every_process(site):
    pid = detach(site)
    assert site.read("ada") == "A\n"
    assert f"{site.mnt} fuse.prismfacet " in mount_table()
    keeper = site.status()["keeperPid"]
    assert os.getsid(pid) == keeper and os.readlink(f"/proc/{pid}/cwd") == "/"
    processes = [keeper, *descendants(keeper)]
    site.run("unmount")
    assert not is_mounted(site.mnt) and not any(map(is_running, processes))


def test_mount_works_again_after_kill_9(site):
    pid = detach(site)
    site.sh("echo prompts/b.md > rules/role:developer")
    with open(site.mnt / "ada/SYSTEM.md"):
        crash(pid)
        assert "prismfacet mount" in site.run("status", status=1).stderr
        pid = detach(site)
    assert site.read("ada") == "B\n"
    assert mount_table().count(f" {site.mnt} ") == 1
    crash(pid)
    site.run("unmount", "mnt/")
    assert not is_mounted(site.mnt)


def test_a_second_mount_is_refused_and_the_first_goes_on(site):
    site.mount()
    assert "already mounted" in site.run("mount", "mnt", status=1).stderr
    assert site.read("ada") == "A\n"


def test_of_mounts_started_together_one_wins(site):
    script = "for n in 1 2 3 4; do prismfacet mount mnt > /dev/null && echo won & done; wait"
    winners = site.sh(script, cwd=site.folder).stdout.split()
    for _ in winners:
        site.run("unmount", "mnt")
    assert len(winners) == 1


def test_two_mounts_of_one_home_see_each_others_changes(site):
    site.mount()
    site.run("mount", "second, too")
    try:
        shown = site.sh("""echo prompts/b.md >> rules/role:developer; cd '../second, too'
                           echo prompts/c.md >> rules/role:developer; cat ada/SYSTEM.md""").stdout
        assert shown == site.read("ada") == "A\n\nB\n\nC\n"
    finally:
        site.run("unmount", "second, too")


@pytest.mark.parametrize("folder, reason", [
    ("home", "would hide"), (".", "would hide"), ("home/rules.json", "cannot mount"),
])
def test_a_wrong_mount_point_is_refused(site, folder, reason):
    assert reason in site.run("mount", folder, status=1).stderr
    assert str(site.folder) not in mount_table()


def test_a_busy_mount_is_not_unmounted(site):
    site.mount()
    with open(site.mnt / "ada/SYSTEM.md"):
        assert "busy" in site.run("unmount", status=1).stderr
    assert site.read("ada") == "A\n"


def test_unmount_waits_for_a_file_that_is_open_for_a_moment(site):
    site.mount()
    with open(site.mnt / ".prismfacet/ask", "r+b", buffering=0) as ask:
        holder = subprocess.Popen(["sleep", "0.3"], stdin=ask)
    site.unmount()
    assert holder.wait() == 0 and str(site.mnt) not in mount_table()


@pytest.mark.parametrize("command", ["status", "unmount", "unmount home", "rules reload-routers"])
def test_commands_that_need_a_mount_say_that_there_is_none(site, command):
    assert "not mounted" in site.run(*command.split(), status=1).stderr


@pytest.mark.parametrize("end", ["kill -INT $pid", "kill -TERM $pid", "fusermount3 -u mnt"])
def test_the_daemon_leaves_cleanly_however_it_is_asked(site, end):
    site.mount()
    daemon, site.keeper = site.keeper, None
    site.sh(f"pid={daemon.pid}; {end}", cwd=site.folder)
    assert daemon.wait(30) == 0 and not is_mounted(site.mnt)


def test_status_reports_health_counters_and_likely_typos(site):
    site.mount()
    assert (site.read("ada"), site.read("adda")) == ("A\n", "")
    status = site.json("status")
    assert (status["healthy"], status["problems"], status["unknownAgents"]) == (True, [], ["adda"])
    assert [status["counters"][key] for key in ("agents", "rules", "served")] == [2, 1, 2]
    (site.home / "prompts/a.md").unlink()
    assert "prompts/a.md" in site.run("status", site.mnt, status=1).stdout


def test_the_tree_lists_known_agents_and_walking_it_builds_no_prompt(site):
    site.mount()
    assert site.sh("ls -A").stdout.split() == [".prismfacet", "ada", "bob", "rules"]
    found = site.sh("find . -type f").stdout.split()
    assert {"./ada/SYSTEM.md", "./rules/role:developer", "./.prismfacet/errors"} <= set(found)
    assert site.status()["counters"]["builds"] == 0
    for name in ".git", "a\nb", "ada/OTHER.md", "rules/role:none":
        assert not (site.mnt / name).exists()
    assert site.read("名 前:%") == ""


@pytest.mark.parametrize("script", [
    "echo x >> ada/SYSTEM.md", "truncate -s 0 ada/SYSTEM.md", "rm -f ada/SYSTEM.md", "rmdir ada",
    "mv ada eve", "touch ada/new", "chmod 666 ada/SYSTEM.md", "echo x > .prismfacet/status.json",
    "mv rules old", "sed -i s/A/B/ ada/SYSTEM.md",
])
def test_what_is_computed_cannot_be_changed(site, script):
    site.mount()
    assert site.sh(script, status=None).returncode != 0
    assert site.read("ada") == "A\n"


@pytest.mark.root
def test_the_mount_is_private_to_its_owner(site):
    site.folder.chmod(0o755)
    site.mount()
    done = site.command(["cat", "mnt/ada/SYSTEM.md"], user=65534, group=65534, status=1)
    assert not done.stdout


@pytest.mark.root
def test_a_bound_file_is_never_stale_and_a_bound_folder_stays_fresh(site):
    site.mount()
    done = site.command(["unshare", "--mount", "bash", "-ec", """
        touch file; mkdir folder; mount --bind mnt/ada/SYSTEM.md file; mount --bind mnt/ada folder
        cat file; echo New > home/prompts/a.md; cat file 2>&1 || true; cat folder/SYSTEM.md"""])
    assert done.stdout.splitlines() == ["A", "cat: file: Stale file handle", "New"]


@pytest.mark.once
@pytest.mark.alone
def test_thirty_agents_take_under_15_mib(site):
    agents = {f"agent{n}": {"role": f"r{n % 5}", "position": f"p{n % 3}"} for n in range(30)}
    rules = [f"agent-id:{agent}" for agent in agents] + ["role:r0", "role:r1", "position:p0"]
    site.ego(**agents)
    site.rules({rule: str(site.write(f"prompts/{rule}.md", rule * 400)) for rule in rules})
    site.mount()
    for agent in list(agents) * 20:
        assert agent in site.read(agent)
    processes = [site.pid, *descendants(site.pid)]
    assert SANITIZED or sum(map(pss_kib, processes)) < 15 * 1024


def run_demo(site, *wrapper):
    scratch = site.folder / "scratch"
    scratch.mkdir()
    done = site.command([*wrapper, ROOT / "contrib/demo"], stdin=subprocess.DEVNULL,
                        env={**site.env, "TMPDIR": str(scratch)})
    assert not os.listdir(scratch) and str(scratch) not in mount_table()
    return done


def test_the_demo_shows_a_prompt_changing_and_cleans_up(site):
    on_call = (ROOT / "contrib/example/prompts/on-call.md").read_text().splitlines()[-1]
    steps = run_demo(site).stdout.split("\n$ ")
    assert [on_call in step for step in steps if step.startswith("cat ada/SYSTEM.md")] == [
        False, True, False]
    assert not any("prismfacet: " in step or "No such file" in step
                   for step in steps if "typo" not in step)


@pytest.mark.root
def test_without_fuse_the_demo_says_what_to_do_and_renders(site):
    hide_fuse = 'mount -t tmpfs none /dev; mknod /dev/null c 1 3; "$0"'
    done = run_demo(site, "unshare", "--mount", "sh", "-ec", hide_fuse)
    assert "modprobe fuse" in done.stderr
    assert (ROOT / "contrib/example/prompts/common.md").read_text().splitlines()[-1] in done.stdout


@pytest.mark.root
def test_the_default_folder_is_under_mnt_or_else_the_runtime_folder(site):
    script = """mount -t tmpfs -o {} none /mnt; prismfacet mount; ls -d {}/rules
                prismfacet status; prismfacet unmount"""
    site.env["XDG_RUNTIME_DIR"] = str(site.folder)
    for options, folder in [("rw", "/mnt/prismfacet"), ("ro", f"{site.folder}/prismfacet")]:
        done = site.command(["unshare", "--mount", "bash", "-ec", script.format(options, folder)])
        assert f"{folder} is healthy" in done.stdout
