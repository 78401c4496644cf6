"""A scratch home, the program under test, and a daemon that must stay alive and leave cleanly."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREFIX = Path(os.environ.get("PF_PREFIX", ROOT / "build/stage"))
PROGRAM = PREFIX / "bin/prismfacet"
NODE24 = os.environ.get("PF_NODE24", str(ROOT / "build-tools/node/bin/node"))
SANITIZED = bool(os.environ.get("PF_SANITIZED"))
SOAK = bool(os.environ.get("PF_SOAK"))
MARKER = "[prismfacet: "
# How each line of the daemon's log begins. Anything else on its standard error fails the test.
LOG_STARTS = tuple(
    f"prismfacet: {kind}" for kind in ("problem: ", "solved: ", "refused: ", "router "))


def scale(short, long):
    """A size that is small in CI and large under `contrib/dev test soak`."""
    return long if SOAK else short


def wait_until(condition, seconds=10, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return result


def is_mounted(folder):
    return f" {folder} " in Path("/proc/self/mountinfo").read_text()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def await_stopped(pid):
    stats = Path(f"/proc/{pid}/task").glob
    wait_until(lambda: all(") T " in stat.read_text() for stat in stats("*/stat")), what="a stop")


def descendants(pid):
    found = []
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        try:
            children = task.read_text().split()
        except OSError:
            continue
        for child in map(int, children):
            found += [child, *descendants(child)]
    return found


def pss_kib(pid, field="Pss"):
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


class Site:
    """One home, state and mount point under `folder`. The ego file is `ego.json` in the home."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.state = self.folder / "state"
        self.mnt = self.folder / "mnt"
        self.log = self.folder / "daemon.log"
        self.keeper = None
        self.may_restart = False  # else a daemon that was replaced fails the test
        reports = f"log_path={self.folder}/sanitizer"
        self.env = {
            **os.environ,
            "HOME": str(self.folder),
            "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}",
            "PRISMFACET_HOME": str(self.home),
            "PRISMFACET_STATE": str(self.state),
            "G_SLICE": "always-malloc",
            "G_DEBUG": "fatal-criticals",
            # Routers crash on purpose in the tests.
            "ASAN_OPTIONS": f"{reports}:handle_segv=0:handle_sigbus=0:handle_sigfpe=0",
            "UBSAN_OPTIONS": f"{reports}:print_stacktrace=1",
            "TSAN_OPTIONS": reports,
        }
        (self.home / "prompts").mkdir(parents=True)
        self.settings()
        self.rules({})
        self.ego()

    def write(self, name, content, mode=None):
        """Writes a file of the home in place. `content` is text, bytes, or data for JSON."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if mode is not None:
            path.chmod(mode)
        return path

    def settings(self, **values):
        return self.write("prismfacet.json", {"ego": "ego.json", **values})

    def rules(self, rules):
        return self.write("rules.json", rules)

    def ego(self, **agents):
        return self.write("ego.json", {"agent-scope": agents})

    def stored_rules(self):
        return json.loads((self.home / "rules.json").read_text())

    def command(self, argv, status=0, timeout=60, **options):
        """Runs any program. A `status` of None accepts every exit status."""
        options = {"env": self.env, "cwd": self.folder, "encoding": "utf-8", **options}
        done = subprocess.run(list(map(str, argv)), capture_output=True, timeout=timeout, **options)
        assert status in (None, done.returncode), f"{argv}: {done.returncode}: {done.stderr}"
        return done

    def run(self, *args, **options):
        return self.command([PROGRAM, *args], **options)

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def sh(self, script, **options):
        """Runs a bash script in the mount."""
        return self.command(["bash", "-ec", script], **{"cwd": self.mnt, **options})

    def mount(self, *args, wrapper=(), program=PROGRAM):
        """Starts the keeper as our child, through the command `wrapper` if there is one."""
        assert not self.keeper
        with open(self.log, "wb") as log:
            self.keeper = subprocess.Popen(
                [*wrapper, program, "mount", "--foreground", self.mnt, *args],
                env=self.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log)
        with self.keeper.stdout as announcement:
            assert announcement.readline(), self.log.read_text()
        return self.mnt

    @property
    def pid(self):
        """The daemon's, found without the mount."""
        children = Path(f"/proc/{self.keeper.pid}/task/{self.keeper.pid}/children")
        return int(wait_until(lambda: children.read_text().split())[-1])

    def unmount(self):
        keeper, self.keeper = self.keeper, None
        assert keeper.poll() is None, f"the keeper died: {self.log.read_text()}"
        keeper.terminate()
        assert keeper.wait(30) == 0, self.log.read_text()
        assert not is_mounted(self.mnt)
        starts = LOG_STARTS + ("prismfacet: daemon: ",) * self.may_restart
        lines = self.log.read_text().splitlines()
        assert all(line.startswith(starts) for line in lines), lines

    @contextmanager
    def keeper_asleep(self):
        """Meanwhile a daemon that is stopped is not replaced. Both go on afterwards."""
        daemon = self.pid
        self.may_restart = True
        self.keeper.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(daemon, signal.SIGCONT)
            self.keeper.send_signal(signal.SIGCONT)

    def crash(self, number=signal.SIGKILL):
        """Ends the daemon, for the keeper to replace."""
        self.may_restart = True
        pid = self.pid
        os.kill(pid, number)
        wait_until(lambda: not Path(f"/proc/{pid}").exists(), what="the daemon to be buried")

    def kill(self):
        """Ends the keeper and the daemon at once, leaving a dead mount."""
        pid = self.pid
        keeper, self.keeper = self.keeper, None
        keeper.send_signal(signal.SIGSTOP)
        os.kill(pid, signal.SIGKILL)
        keeper.kill()
        keeper.wait(30)
        threads = Path(f"/proc/{pid}/task")
        wait_until(lambda: not is_running(pid) and len(list(threads.glob("*"))) < 2)

    def read(self, agent, name="SYSTEM.md"):
        return (self.mnt / agent / name).read_bytes().decode()

    def turn(self, agent, session, turn, name="SYSTEM.md"):
        """Writes a message (text) or a whole turn (a dict), and reads the result."""
        folder = self.mnt / agent / "sessions" / session
        if isinstance(turn, str):
            (folder / "message").write_bytes(turn.encode())
        else:
            (folder / "turn.json").write_text(json.dumps(turn))
        return (folder / name).read_bytes().decode()

    def status(self):
        return json.loads(self.read(".prismfacet", "status.json"))

    def errors(self):
        return self.read(".prismfacet", "errors")

    def compile_router(self, source, target, *flags):
        """Builds C text against the installed header. `target` is relative to the home."""
        path = self.home / target
        path.parent.mkdir(exist_ok=True)
        self.command(["cc", "-shared", "-fPIC", f"-I{PREFIX}/include", *flags, "-o", path,
                      "-x", "c", "-"], input=source)
        return path

    def close(self):
        keeper = self.keeper
        try:
            if keeper:
                self.unmount()
        finally:
            reports = [path.read_text() for path in self.folder.glob("sanitizer.*")]
            if keeper:
                keeper.kill()
            if is_mounted(self.mnt):
                subprocess.run(["fusermount3", "-uz", self.mnt], timeout=10)
            shutil.rmtree(self.folder, ignore_errors=True)
            assert not reports, reports[0]
