"""What the tests of faults and load share: busy threads, telltale texts and a private namespace."""

import contextlib
import os
import re
import subprocess
import threading
from pathlib import Path
from types import SimpleNamespace

from harness import wait_until


@contextlib.contextmanager
def busy(*actions):
    """Repeats each action in a thread of its own for the length of the block.

    Yields the `rounds` that each has done, and `last_for(seconds)`. A failure stops all, and is
    raised.
    """
    stop = threading.Event()
    rounds = [0] * len(actions)
    failures = []

    def repeat(index):
        try:
            while not stop.is_set():
                actions[index]()
                rounds[index] += 1
        except Exception as failure:
            failures.append(failure)
            stop.set()

    threads = [threading.Thread(target=repeat, args=[i], daemon=True) for i in range(len(actions))]
    for thread in threads:
        thread.start()
    try:
        yield SimpleNamespace(rounds=rounds, last_for=stop.wait)
        wait_until(lambda: stop.is_set() or min(rounds), 60, "every thread to do a round")
    finally:
        stop.set()
        for thread in threads:
            thread.join(60)
    if failures:
        raise failures[0]
    assert not any(thread.is_alive() for thread in threads), "a thread hangs"


def edition(name, number):
    """A text of a few pages, whose length varies, and in which any cut or mixture shows."""
    return f"<{name} {number}>\n" + f"{name} {number}\n" * (700 + number % 7 * 300) + f"</{name}>"


def editions(prompt):
    """The number of each edition in `prompt` by name. Fails if it holds anything else."""
    found = [(name, int(number)) for name, number in re.findall(r"<(\w+) (\d+)>", prompt)]
    whole = prompt == "\n\n".join(edition(*each) for each in found) + "\n"
    assert whole, f"torn: {found} {re.findall(r'.prismfacet: .*', prompt)} {prompt[-80:]!r}"
    return dict(found)


def save_in_place(path, text):
    with open(path, "wb", buffering=0) as file:
        file.write(text[:len(text) // 2].encode())
        file.write(text[len(text) // 2:].encode())


def save_by_rename(path, text):
    new = path.with_name(path.name + ".new")
    new.write_text(text)
    new.replace(path)


def save_with_backup(path, text):
    path.replace(path.with_name(path.name + "~"))
    save_in_place(path, text)


SAVES = [save_in_place, save_by_rename, save_with_backup]


def point(link, target):
    """Makes or turns a symlink in one step."""
    new = link.with_name(link.name + ".new")
    new.symlink_to(target)
    new.replace(link)


def write_rule(site, name, *paths, append=False):
    with open(site.mnt / "rules" / name, "ab" if append else "wb", buffering=0) as file:
        file.write("".join(f"{path}\n" for path in paths).encode())


def peak_kib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


class Namespace:
    """A user and mount namespace, in which a test can mount things and lower kernel limits."""

    def __init__(self, site):
        self.site = site
        holder = subprocess.Popen(["unshare", "--user", "--mount", "sh", "-c", "echo; exec cat"],
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.processes = [holder]
        assert holder.stdout.readline(), "user namespaces are not allowed here"
        self.proc = Path(f"/proc/{holder.pid}")
        ids = 2**32 - 1 if os.geteuid() == 0 else 1
        (self.proc / "setgroups").write_text("deny")
        (self.proc / "uid_map").write_text(f"0 {os.geteuid()} {ids}")
        (self.proc / "gid_map").write_text(f"0 {os.getegid()} {ids}")
        self.enter = ["nsenter", f"-t{holder.pid}", "--user", "--mount", "--preserve-credentials"]

    def run(self, *argv, **options):
        return self.site.command([*self.enter, *argv], **options)

    def view(self, path):
        """How we, who are outside, reach what `path` is inside."""
        return self.proc / "root" / path.relative_to("/")

    def start_daemon(self):
        self.site.mnt = self.view(self.site.mount(wrapper=self.enter))

    def tmpfs(self, folder, size="8m"):
        folder.mkdir(exist_ok=True)
        self.run("mount", "-t", "tmpfs", "-o", f"size={size},mode=700", "none", folder)
        return self.view(folder)

    def bindfs(self, backing, folder):
        """Shows `backing` at `folder`. As over a network, changes to it send no events there."""
        folder.mkdir(exist_ok=True)
        options = "attr_timeout=0,entry_timeout=0,negative_timeout=0"
        server = subprocess.Popen(
            [*self.enter, "bindfs", "-f", "--no-allow-other", "-o", options, backing, folder])
        self.processes.append(server)
        wait_until(lambda: f" {folder} " in (self.proc / "mountinfo").read_text(), what="bindfs")
        return server

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        for process in reversed(self.processes):
            with process:
                process.kill()


def preload(site, source):
    """The start of a command that runs a program with a C file from this folder loaded into it."""
    library = site.folder / Path(source).with_suffix(".so")
    site.command(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library,
                  Path(__file__).with_name(source)])
    return ["env", f"LD_PRELOAD={library}",
            f"ASAN_OPTIONS={site.env['ASAN_OPTIONS']}:verify_asan_link_order=0"]
