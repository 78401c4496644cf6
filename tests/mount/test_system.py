"""What joins the program to a system: units, the fstab helper, completions and manual pages."""

import json
import re
import shlex
import socket
import subprocess

import pytest
from harness import PREFIX, PROGRAM, ROOT, is_mounted
from machine import throwaway_machine

pytestmark = pytest.mark.once

SYSTEM_UNIT = PREFIX / "lib/systemd/system/prismfacet@.service"
USER_UNIT = PREFIX / "share/systemd/user/prismfacet.service"
HELPER = PREFIX.resolve() / "sbin/mount.fuse.prismfacet"


def unit_command(unit, key, **variables):
    line = re.search(rf"^{key}=[-+]*(.*)", unit.read_text(), re.M)[1].replace("%i", "gateway")
    return re.sub(r"\$\{?(\w+)\}?", lambda name: variables[name[1]], line)


def restarts(machine, folder="/mnt/prismfacet", user="gateway"):
    return json.loads(machine.out(f"cat {folder}/.prismfacet/status.json", user))["restarts"]


@pytest.fixture
def machine():
    with throwaway_machine() as fresh:
        fresh.add_user("gateway")
        fresh.sh(f"{PROGRAM.resolve()} init", "gateway")
        yield fresh


@pytest.mark.parametrize("unit, scope", [(SYSTEM_UNIT, "--system"), (USER_UNIT, "--user")])
def test_systemd_accepts_the_unit(site, unit, scope):
    site.env.update(XDG_RUNTIME_DIR=str(site.folder), MANPATH=str(PREFIX / "share/man"))
    done = site.command(["systemd-analyze", "verify", scope, unit])
    assert "prismfacet" not in done.stdout + done.stderr


@pytest.mark.parametrize("abstract", [False, True])
def test_readiness_is_sent_once_reads_work(site, abstract):
    site.write("prompts/a.md", "Ready.")
    site.rules({"always:always": "prompts/a.md"})
    name = f"{'@' if abstract else ''}{site.folder}/notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(name.replace("@", "\0"))
        manager.settimeout(30)
        start = shlex.split(unit_command(USER_UNIT, "ExecStart", OPTIONS=str(site.mnt)))
        site.keeper = subprocess.Popen(start, env={**site.env, "NOTIFY_SOCKET": name})
        site.log.touch()
        assert manager.recv(100) == b"READY=1"
    assert site.read("ada") == "Ready.\n"
    site.command(shlex.split(unit_command(USER_UNIT, "ExecReload")))
    # The process that systemd started, and watches, outlives the reload.
    assert (site.status()["restarts"], site.status()["keeperPid"]) == (1, site.keeper.pid)


@pytest.mark.parametrize("unit", [SYSTEM_UNIT, USER_UNIT])
def test_the_unit_leaves_the_daemons_end_to_the_keeper(unit):
    assert {"KillMode=mixed", "OOMPolicy=continue"} <= set(unit.read_text().splitlines())


def test_readiness_is_not_sent_when_the_mount_fails(site):
    site.write("rules.json", "{")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as manager:
        site.env["NOTIFY_SOCKET"] = str(site.folder / "notify")
        manager.bind(site.env["NOTIFY_SOCKET"])
        site.run("mount", "--foreground", site.mnt, status=1)
        with pytest.raises(BlockingIOError):
            manager.recv(100)
    assert not is_mounted(site.mnt)


@pytest.mark.root
def test_the_system_units_commands_mount_for_the_user_and_again_after_a_crash(machine):
    prepare, start, reload = (unit_command(SYSTEM_UNIT, key, MOUNT="/mnt/prismfacet", OPTIONS="")
                              for key in ("ExecStartPre", "ExecStart", "ExecReload"))
    for _ in range(2):
        machine.sh(prepare, status=None)
        machine.sh(start.replace("--foreground", ""), "gateway")
        machine.sh(reload, "gateway")
        assert restarts(machine) == 1
        assert machine.out("cat /mnt/prismfacet/ada/SYSTEM.md", "gateway")
        machine.sh("kill -9 $(ps -o ppid= $(cat /mnt/prismfacet/.prismfacet/pid))\n"
                   "while stat -f /mnt/prismfacet; do :; done", "gateway")
    assert machine.out("grep -c fuse.prismfacet /proc/mounts") == "1\n"


def add_fstab_line(machine, options):
    machine.sh(f"""
        ln -s {HELPER} /sbin/
        install -d -o gateway /mnt/prismfacet
        echo user_allow_other >> /etc/fuse.conf
        echo /home/gateway/.config/prismfacet /mnt/prismfacet fuse.prismfacet {options} > /etc/fstab
    """)


@pytest.mark.root
def test_an_fstab_line_mounts_as_the_user_and_only_once(machine):
    add_fstab_line(machine, "setuid=gateway,nofail,x-systemd.mount-timeout=30")
    machine.sh("mount -a; mount -a")
    assert machine.out("grep -c fuse.prismfacet /proc/mounts") == "1\n"
    served = machine.out("echo prompts/on-call.md > /mnt/prismfacet/rules/agent-id:ada\n"
                         "cat /mnt/prismfacet/ada/SYSTEM.md", "gateway")
    assert (ROOT / "contrib/example/prompts/on-call.md").read_text() in served
    assert machine.out("find /home/gateway ! -user gateway") == ""
    assert machine.out(f"{PROGRAM.resolve()} log ada --json", "gateway").count("promptHash") == 1
    machine.sh("umount /mnt/prismfacet; ! grep fuse.prismfacet /proc/mounts")


@pytest.mark.root
def test_an_fstab_mount_outlives_its_daemon(machine):
    add_fstab_line(machine, "setuid=gateway")
    machine.sh("mount -a")
    assert machine.out("cd /mnt/prismfacet; kill -9 $(cat .prismfacet/pid); cat ada/SYSTEM.md",
                       "gateway")
    assert restarts(machine) == 1


@pytest.mark.root
@pytest.mark.parametrize("options", ["", "--allow-group agents"])
def test_restart_all_takes_a_users_own_mounts_and_for_root_everyones(machine, options):
    program = PROGRAM.resolve()
    machine.add_user("other", "agents")
    machine.sh("echo user_allow_other >> /etc/fuse.conf; chmod 755 /home/*")
    machine.sh(f"{program} mount mnt {options}", "gateway")
    machine.sh(f"{program} init; {program} mount mnt", "other")
    assert machine.out(f"{program} restart --all", "other") == "Restarted /home/other/mnt\n"
    machine.sh(f"{program} restart --all")
    assert [restarts(machine, "mnt", user) for user in ("gateway", "other")] == [1, 2]
    assert machine.out("ps -o user= $(cat mnt/.prismfacet/pid)", "gateway") == "gateway\n"


@pytest.mark.root
def test_fstab_options_set_the_state_the_group_and_read_only(machine):
    machine.add_user("member", "agents")
    add_fstab_line(machine, r"'setuid=gateway,state=/tmp/the\040state,allow-group=agents,ro'")
    machine.sh("mount /mnt/prismfacet")
    assert "Atlas" in machine.out("cd /mnt/prismfacet/ada/sessions/1\n"
                                  "echo 'How is Atlas?' > message; cat SYSTEM.md", "member")
    refusal = machine.sh("rm /mnt/prismfacet/rules/always:always", "gateway", status=1)
    assert "Read-only" in refusal.stderr
    assert (machine.root / "tmp/the state/history.db").exists()


@pytest.mark.parametrize("arguments, status, complaint", [
    (["-o", "rw,allow_group=x"], 1, 'unknown option "allow_group=x"'),
    (["-o", "setuid=no-such-user"], 1, 'no user "no-such-user"'),
    (["-o", "remount,ro"], 1, "unmount first"),
    (["-o", "allow-group=no-such-group"], 32, 'no group "no-such-group"'),
    (["-s", "-f", "-o", "unheard-of"], 0, ""),
])
def test_the_fstab_helper_mounts_nothing_on_a_mistake_or_a_dry_run(
        site, arguments, status, complaint):
    done = site.command([HELPER, site.home, site.mnt, *arguments], status=status)
    assert complaint in done.stderr
    assert not is_mounted(site.mnt)


SHELLS = {
    "bash": ("bash --norc", f"source {PREFIX}/share/bash-completion/completions/prismfacet"),
    "zsh": ("zsh -f", f"fpath+={PREFIX}/share/zsh/site-functions; "
                      "autoload compinit; compinit -u -D; bindkey -e"),
    "fish": ("fish --no-config",
             f"set fish_complete_path {PREFIX}/share/fish/vendor_completions.d"),
}
COMPLETIONS = {
    "prismfacet expl": "prismfacet|explain",
    "prismfacet resta": "prismfacet|restart",
    "prismfacet restart --al": "prismfacet|restart|--all",
    "prismfacet run ad": "prismfacet|run|ada",
    "prismfacet hook ad": "prismfacet|hook|ada",
    "prismfacet hook ada --prog": "prismfacet|hook|ada|--program",
    "prismfacet rules imp": "prismfacet|rules|import",
    "prompt-rules reload": "prompt-rules|reload-routers",
    "prismfacet mount --allow": "prismfacet|mount|--allow-group",
    "prismfacet explain ad": "prismfacet|explain|ada",
    "prismfacet --state=state explain tw": "prismfacet|--state=state|explain|two words",
    "prompt-rules test --agent ad": "prompt-rules|test|--agent|ada",
    "prismfacet rules add --file home/eg": "prismfacet|rules|add|--file|home/ego.json",
    "prismfacet rules add --file=home/eg": "prismfacet|rules|add|--file=home/ego.json",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_agents_and_files(site, shell):
    site.ego(ada={}, **{"two words": {}})
    site.write("note", '#!/bin/sh\nIFS="|"; echo "$*" >> completed\n', 0o755)
    start, load = SHELLS[shell]
    # After each Tab, Ctrl-A turns the completed line into the arguments of `note`.
    keys = "".join(f"{typed}\t\x01home/note \n" for typed in COMPLETIONS)
    site.env.update(TERM="xterm", SHELL="/bin/sh")
    site.command(["script", "-qec", start, "/dev/null"], input=f"{load}\n{keys}exit\n")
    assert (site.folder / "completed").read_text().splitlines() == list(COMPLETIONS.values())


def manual(site, *page):
    site.env.update(MANPATH=str(PREFIX / "share/man"), MANWIDTH="1000", LC_ALL="C")
    done = site.command(["man", "--warnings", *page])
    assert done.stderr == ""
    return done.stdout


def test_the_manual_has_every_command_with_its_options(site):
    def offered(*words):
        return site.run("--complete", *words).stdout.split()

    def options(text):
        return set(re.findall(r"--[a-z][a-z-]*", text))

    page = manual(site, "prismfacet")
    overview = site.run("--help").stdout
    listed = overview[overview.index("PURPOSE"):overview.index("\nOPTION")]
    commands = re.findall(r"^([a-z]+(?: [a-z][a-z-]+)?) ", listed, re.M)
    assert {command.split()[0] for command in commands} == set(offered(""))
    assert {"agents", "agents set", "trial promote", "rules reload-routers"} <= set(commands)
    assert options(overview) <= options(page)
    for command in commands:
        assert command in overview
        synopsis = "\n".join(re.findall(rf"^ {{7}}{command}(?: [^a-z].*)?$", page, re.M))
        assert synopsis, command
        assert f"`{command}" in (ROOT / "docs/commands.md").read_text(), command
        own = options(site.run(*command.split(), "--help").stdout) - options(overview)
        assert options(synopsis) == own, command


def test_prompt_rules_has_the_same_manual_page(site):
    assert manual(site, "prompt-rules") == manual(site, "1", "prismfacet")


def test_the_manual_names_every_file_in_the_mount(site):
    page = manual(site, "5", "prismfacet")
    site.mount()
    site.turn("ada", "1", "Hello")
    for folder in (".prismfacet", "ada", "ada/sessions/1"):
        for path in (site.mnt / folder).iterdir():
            assert path.name in page
