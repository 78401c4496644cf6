"""A read is never stale and never torn."""

import json
import mmap
import os
import random
from pathlib import Path

import pytest
from harness import scale, wait_until
from smallhome import furnish, is_marker, replace, repeating


@pytest.fixture
def prompt(site):
    furnish(site)
    return site.mount() / "ada/SYSTEM.md"


def relink(path, target):
    path.with_name(".link").symlink_to(target)
    path.with_name(".link").replace(path)


class Editor:
    """Changes one input of ada's prompt at a time, and knows what the prompt should then be."""

    def __init__(self, site):
        self.site = site
        self.random = random.Random(1)
        self.texts = dict.fromkeys(["own", "link", "folder", "role", "rule"], "")
        self.separator = "\n\n"
        self.linked = self.role = self.ruled = 0
        for n in range(4):
            site.write(f"prompts/role{n}.md", f"role {n}")
            site.write(f"prompts/rule{n}.md", f"rule {n}")
        self.rules = {f"role:r{n}": f"prompts/role{n}.md" for n in range(4)}
        self.rules["always:always"] = ["prompts/own.md", "prompts/link.md", "prompts/now/f.md"]
        self.edits = [self.rules_file, self.in_place, self.by_rename, self.as_vim, self.symlink,
                      self.folder, self.ego, self.settings, self.rule]
        for edit in self.edits[:-1]:
            edit("start")

    def save(self, name, content):
        if self.random.random() < 0.5:
            self.site.write(name, content)
        else:
            replace(self.site, name, content)

    def in_place(self, text):
        self.texts["own"] = text
        self.site.write("prompts/own.md", text)

    def by_rename(self, text):
        self.texts["own"] = text
        replace(self.site, "prompts/own.md", text)

    def as_vim(self, text):
        backup = (self.site.home / "prompts/own.md").rename(self.site.home / "prompts/own.md~")
        self.in_place(text)
        backup.unlink()

    def symlink(self, text):
        self.linked += 1
        self.texts["link"] = text
        target = self.site.write(f"prompts/target{self.linked % 3}.md", text)
        relink(self.site.home / "prompts/link.md", target.name)

    def folder(self, text):
        self.texts["folder"] = text
        now = self.site.home / "prompts/now"
        self.site.write("prompts/next/f.md", text)
        if now.exists():
            now.rename(now.with_name("last"))
        now.with_name("next").rename(now)
        if now.with_name("last").exists():
            now.with_name("last").rename(now.with_name("next"))

    def ego(self, text):
        self.role = (self.role + 1) % 4
        self.texts["role"] = f"role {self.role}"
        self.save("ego.json", {"agent-scope": {"ada": {"role": f"r{self.role}"}}})

    def settings(self, text):
        self.separator = f"\n{text[:8]}\n"
        self.save("prismfacet.json", {"ego": "ego.json", "separator": self.separator})

    def next_rule(self):
        self.ruled = (self.ruled + 1) % 4
        self.texts["rule"] = f"rule {self.ruled}"
        return f"prompts/rule{self.ruled}.md"

    def rule(self, text):
        (self.site.mnt / "rules/agent-id:ada").write_text(self.next_rule() + "\n")

    def rules_file(self, text):
        self.save("rules.json", {**self.rules, "agent-id:ada": self.next_rule()})

    def edit(self, number):
        """Half of the texts are as long as the one before, so that size gives nothing away."""
        edit = self.random.choice(self.edits)
        edit(f"{number:08}" + "." * self.random.choice([0, 0, 0, 5000]))
        return edit.__name__

    def expected(self):
        return self.separator.join(self.texts.values()) + "\n"


@pytest.mark.slow
def test_many_edits_are_each_seen_by_the_next_read(site):
    editor = Editor(site)
    prompt = site.mount() / "ada/SYSTEM.md"
    for number in range(scale(1000, 10_000)):
        edit = editor.edit(number)
        if number % 2:
            assert prompt.stat().st_size == len(editor.expected()), (number, edit)
        assert prompt.read_text() == editor.expected(), (number, edit)


@pytest.mark.slow
def test_edits_are_seen_while_others_read(site):
    editor = Editor(site)
    prompt = site.mount() / "ada/SYSTEM.md"
    with repeating(prompt.read_bytes, prompt.stat, site.status):
        for number in range(1000):
            edit = editor.edit(number)
            assert prompt.read_text() == editor.expected(), (number, edit)


def version(number):
    return f"{number:07}\n" * (1 + number * 397 % 3000)


def save_in_pieces(path, text):
    with open(path, "wb", buffering=0) as file:
        for start in range(0, len(text), 4096):
            file.write(text[start:start + 4096].encode())


def save_by_rename(path, text):
    save_in_pieces(path.with_suffix(".new"), text)
    path.with_suffix(".new").replace(path)


def save_after_unlink(path, text):
    path.unlink()
    save_in_pieces(path, text)


@pytest.mark.parametrize("save", [save_in_pieces, save_by_rename, save_after_unlink])
@pytest.mark.slow
def test_readers_racing_saves_get_whole_versions(site, prompt, save):
    source = site.write("prompts/a.md", version(0))
    assert prompt.read_text() == version(0)
    seen = set()

    def read():
        with open(prompt) as file:
            text = file.read()
            assert os.fstat(file.fileno()).st_size == len(text)
        assert text == version(int(text[:7]))
        seen.add(text[:7])

    with repeating(read, read, read):
        number = 0
        while number < 1000 or len(seen) < 20:
            number += 1
            save(source, version(number))
    assert prompt.read_text() == version(number)


READERS = {
    "cat": "cat ada/SYSTEM.md",
    "cp": "cp -f ada/SYSTEM.md ../copy; cat ../copy",
    "tar": "tar -c ada/SYSTEM.md | tar -xO",
    "tail": "tail -c 99999999 ada/SYSTEM.md",
    "node sync": "node -e 'process.stdout.write(fs.readFileSync(`ada/SYSTEM.md`))'",
    "node async": "node -e 'fs.readFile(`ada/SYSTEM.md`, (_, b) => process.stdout.write(b))'",
    "render": "prismfacet render ada",
}


def test_every_kind_of_reader_gets_the_same_bytes(site, prompt):
    for text in "日本語 " * 40_000 + "end\n", "x" * 4095 + "\n", "é\n":
        site.write("prompts/a.md", text)
        for name, script in READERS.items():
            assert site.sh(script).stdout == text, name
        assert site.read("ada") == text
        assert json.loads(site.read("ada", "build.json"))["compiledText"] == text
        with open(prompt) as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as pages:
            assert pages[:] == text.encode()


def test_cp_succeeds_while_the_prompt_changes(site, prompt):
    numbers = iter(range(1, 10**7))
    site.write("prompts/a.md", version(0))
    with repeating(lambda: replace(site, "prompts/a.md", version(next(numbers)))):
        site.sh("for n in {1..100}; do cp ada/SYSTEM.md ../copy$n; done")
    for copy in site.folder.glob("copy*"):
        assert copy.read_text() == version(int(copy.read_text()[:7]))


def test_a_descriptor_keeps_its_version_and_its_size(site, prompt):
    site.write("prompts/a.md", "123456789\n")
    with open(prompt) as old:
        site.write("prompts/a.md", "x" * 9999 + "\n")
        with open(prompt) as new:
            assert [os.fstat(file.fileno()).st_size for file in (old, new)] == [10, 10_000]
            assert (new.read(), old.read()) == ("x" * 9999 + "\n", "123456789\n")


def test_a_change_is_seen_though_size_and_mtime_are_put_back(site, prompt):
    source = site.write("prompts/a.md", "AAA")
    before = source.stat()
    assert prompt.read_text() == "AAA\n"
    source.write_text("BBB")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert prompt.read_text() == "BBB\n"


def test_a_change_through_a_hard_link_or_a_mapping_is_seen(site, prompt):
    assert prompt.read_text() == "A\n"
    os.link(site.home / "prompts/a.md", site.folder / "alias")
    (site.folder / "alias").write_text("B\n")
    assert prompt.read_text() == "B\n"
    with open(site.folder / "alias", "r+b") as file, mmap.mmap(file.fileno(), 0) as pages:
        pages[:1] = b"C"
    assert prompt.read_text() == "C\n"


def test_a_file_made_anew_under_its_old_inode_number_is_watched(site, prompt):
    source, alias = site.home / "prompts/a.md", site.folder / "alias"
    prompt.read_text()
    for n in range(3):
        source.unlink()
        source.write_text(f"made {n}")
        os.link(source, alias)
        assert prompt.read_text() == f"made {n}\n"
        alias.write_text(f"edited {n}")
        assert prompt.read_text() == f"edited {n}\n"
        alias.unlink()


@pytest.mark.parametrize("first", ["stat", "read"])
def test_a_change_is_seen_after_the_kernel_lost_the_name_of_an_open_prompt(site, prompt, first):
    for n in range(5):
        site.write(f"prompts/big{n}.md", "x" * (4 << 20))
    with open(prompt) as old:
        site.write("prompts/a.md", "".join(f"<!-- include: big{n}.md -->\n" for n in range(5)))
        with pytest.raises(OSError, match="File too large"):
            prompt.read_text()
        assert "over the limit" in (site.mnt / ".prismfacet/errors").read_text()
        site.write("prompts/a.md", "mended")
        if first == "stat":
            assert prompt.stat().st_size == len("mended\n")
        with open(prompt) as new:
            site.write("prompts/a.md", "and changed again")
            assert (os.fstat(new.fileno()).st_size, new.read()) == (7, "mended\n")
        assert (old.read(), prompt.read_text()) == ("A\n", "and changed again\n")


def test_a_file_is_seen_when_its_folders_appear(site, prompt):
    site.rules({"role:developer": "prompts/deep/er/x.md"})
    assert is_marker(prompt.read_text())
    site.write("prompts/deep/er/x.md", "X")
    assert prompt.read_text() == "X\n"


def test_a_home_that_is_swapped_whole_is_seen(site, prompt):
    assert prompt.read_text() == "A\n"
    site.sh("cp -r home next; echo N > next/prompts/a.md; mv home last; mv next home",
            cwd=site.folder)
    assert prompt.read_text() == "N\n"
    site.sh("echo prompts/b.md >> rules/role:developer")
    assert site.stored_rules() == {"role:developer": ["prompts/a.md", "prompts/b.md"]}


def test_a_change_is_seen_after_the_event_queue_overflows(site, prompt):
    assert prompt.read_text() == "A\n"
    with open("/proc/sys/fs/inotify/max_queued_events") as limit:
        for n in range(min(int(limit.read()), 100_000) + 1):
            os.utime(site.home / "prompts" / ("b.md", "c.md")[n % 2])
    site.write("prompts/a.md", "New")
    assert prompt.read_text() == "New\n"


def test_a_save_in_progress_gives_the_previous_version(site, prompt):
    assert prompt.read_text() == "A\n"
    with open(site.home / "prompts/a.md", "wb", buffering=0) as file:
        assert prompt.read_text() == "A\n"
        file.write(b"Half")
        assert prompt.read_text() == "A\n"
        file.write(b" and half")
    assert prompt.read_text() == "Half and half\n"


def test_the_previous_version_can_be_one_that_nobody_read(site, prompt):
    daemon = Path(f"/proc/{site.pid}")
    source, unread = site.home / "prompts/a.md", "B" * 1000000 + "\n"

    def bytes_read():
        return int((daemon / "io").read_text().split()[1])

    def has_it_open():
        return str(source) in map(os.path.realpath, (daemon / "fd").iterdir())

    assert prompt.read_text() == "A\n"
    before = bytes_read()
    source.write_text(unread)
    wait_until(lambda: bytes_read() - before >= len(unread) and not has_it_open())
    with open(source, "wb", buffering=0) as file:
        file.write(b"Half")
        assert prompt.read_text() == unread


def test_a_save_is_not_ended_by_another_program_closing_the_file(site, prompt):
    assert prompt.read_text() == "A\n"
    with open(site.home / "prompts/a.md", "wb", buffering=0) as file:
        file.write(b"Half")
        open(file.name, "ab").close()
        assert prompt.read_text() == "A\n"


def test_a_file_left_open_counts_as_saved_once_it_has_lain_still(site, prompt):
    assert prompt.read_text() == "A\n"
    with open(site.home / "prompts/a.md", "ab", buffering=0) as file:
        file.write(b"More")
        wait_until(lambda: prompt.read_text() == "A\nMore\n")


def test_mtime_moves_when_the_bytes_change_and_only_then(site, prompt):
    prompt.read_text()
    stamp = prompt.stat().st_mtime_ns
    for same in (lambda: site.write("prompts/a.md", "---\nby: ada\n---\nA\r\n"),
                 lambda: site.sh("echo prompts/b.md > rules/role:reviewer"),
                 lambda: site.settings(keepDays=3),
                 lambda: site.run("rules", "reload-routers"),
                 lambda: (site.unmount(), site.mount())):
        same()
        assert prompt.stat().st_mtime_ns == stamp
    for text in "BA" * 30:
        site.write("prompts/a.md", text)
        stamp, last = prompt.stat().st_mtime_ns, stamp
        assert stamp > last


def test_a_listing_follows_the_agents(site, prompt):
    site.ego(eve={})
    site.settings(agents={"kim": {}})
    site.sh("echo prompts/b.md > rules/agent-id:max; cat typo/SYSTEM.md")
    assert site.sh("ls").stdout.split() == ["eve", "kim", "max", "rules"]
    assert "typo" in site.status()["unknownAgents"]


def test_the_order_in_which_rules_were_added_changes_no_byte(site, prompt):
    rules = [("always:always", "c"), ("role:developer", "b"), ("agent-id:ada", "a")]
    results = []
    for order in rules, rules[::-1]:
        site.sh("rm rules/*;" + ";".join(f"echo prompts/{p}.md > rules/{r}" for r, p in order))
        site.unmount()
        site.mount()
        build = json.loads(site.read("ada", "build.json"))
        results.append((prompt.read_text(), build["promptHash"], build["sourceDigest"],
                        (site.home / "rules.json").read_text()))
    assert results[0] == results[1]
    assert results[0][0] == "C\n\nB\n\nA\n"
