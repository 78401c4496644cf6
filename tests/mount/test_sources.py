"""What becomes of a rule's file: its text, or a marker."""

import os
import socket

import pytest
from smallhome import furnish, is_marker, problems

MIB = 1 << 20


def make_socket(path, site):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))


def holding(content):
    return lambda path, site: path.write_bytes(content)


def link_to(target):
    return lambda path, site: path.symlink_to(target.format(mnt=site.mnt, pid=site.pid))


def make_sparse(path, site):
    path.touch()
    os.truncate(path, 1 << 36)


UNUSABLE = {
    "missing": (lambda path, site: None, "no such file"),
    "dangling": (link_to("nowhere.md"), "no such file"),
    "loop": (link_to("x.md"), "loop"),
    "binary": (holding(b"\x7fELF\2\1\0\0"), "line 1"),
    "latin-1": (holding(b"one\ntwo\ncaf\xe9\n"), "line 3"),
    "cut character": (holding("日本".encode()[:-1]), "line 1"),
    "surrogate": (holding(b"\xed\xa0\x80"), "UTF-8"),
    "utf-16 with no mark": (holding("Hi".encode("utf-16-le")), "line 1"),
    "cut utf-16": (holding("one\ntwo".encode("utf-16")[:-1]), "line 2"),
    "oversized": (holding(b"x" * (4 * MIB + 1)), "4 MiB"),
    "sparse": (make_sparse, "4 MiB"),
    "folder": (lambda path, site: path.mkdir(), "folder"),
    "fifo": (lambda path, site: os.mkfifo(path), "not a regular file"),
    "socket": (make_socket, "not a regular file"),
    "device": (link_to("/dev/zero"), "not a regular file"),
    "own prompt": (link_to("{mnt}/ada/SYSTEM.md"), "mount"),
    "own status": (link_to("{mnt}/.prismfacet/status.json"), "mount"),
    "through the mount": (link_to("{mnt}/ada/../../home/prompts/b.md"), "mount"),
    "through proc": (link_to("/proc/{pid}/root{mnt}/ada/SYSTEM.md"), "mount"),
}


@pytest.fixture
def source(site):
    """A file that is not there yet, between two that are."""
    furnish(site)
    site.settings(roots=[])
    site.rules({"role:developer": ["prompts/a.md", "prompts/x.md", "prompts/c.md"]})
    site.mount()
    return site.home / "prompts/x.md"


@pytest.mark.parametrize("kind", UNUSABLE)
def test_an_unusable_file_leaves_a_marker_until_it_is_mended(site, source, kind):
    make, cause = UNUSABLE[kind]
    make(source, site)
    prompt = site.sh("cat ada/SYSTEM.md", timeout=10).stdout
    first, marker, last = prompt.split("\n\n")
    assert (first, last) == ("A", "C\n")
    assert is_marker(marker) and "x.md" in marker and str(site.folder) not in marker
    assert "prompts/x.md" in problems(site) and cause in problems(site)
    assert cause in site.read("ada", "explain.txt")
    assert site.run("render", "ada").stdout == prompt
    assert cause in site.run("check", status=1).stdout

    site.sh(f"rm -rf {source}; echo X > {source}")
    assert site.read("ada") == "A\n\nX\n\nC\n"
    assert problems(site) == ""


def test_a_marker_holds_no_host_path(site, source):
    site.rules({"role:developer": [str(source), str(site.folder / "gone.md")]})
    assert all(map(is_marker, site.read("ada").split("\n\n")))
    assert str(site.folder) not in site.read("ada")


def test_a_file_that_may_not_be_read_leaves_a_marker(site):
    furnish(site)
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    site.mount(wrapper=unprivileged if os.geteuid() == 0 else ())
    for path in site.home / "prompts/a.md", site.home / "prompts":
        assert site.read("ada") == "A\n"
        path.chmod(0)
        assert is_marker(site.read("ada"))
        assert "denied" in problems(site).lower()
        path.chmod(0o755)


@pytest.mark.parametrize("name", ["rules.json", "prismfacet.json", "ego.json"])
@pytest.mark.parametrize("kind", ["fifo", "folder", "sparse", "own prompt"])
def test_an_unusable_configuration_file_hangs_nobody(site, name, kind):
    furnish(site)
    site.mount()
    assert site.read("ada") == "A\n"
    UNUSABLE[kind][0](site.home / "odd", site)
    site.sh(f"mv {name} old; mv odd {name}", cwd=site.home)
    assert site.sh("cat ada/SYSTEM.md", timeout=10).stdout == "A\n"
    assert name in problems(site)


TEXTS = [
    (b"\xef\xbb\xbf---\nrole: x\n---\nHi", "Hi"),
    (b"\xef\xbb\xbf---\r\nrole: x\r\n---\r\nHi\r\n", "Hi"),
    (b"---\ntags:\n  - a\n- b\n# note\n\ntitle: x\n---\n\n\nHi", "Hi"),
    (b"---\nJust a ruler: not a key\n---\nHi", "---\nJust a ruler: not a key\n---\nHi"),
    (b"---\nrole: x\nnever closed", "---\nrole: x\nnever closed"),
    (b"Hi\n---\nrole: x\n---\n", "Hi\n---\nrole: x\n---"),
    (b"\n \t\n    indented\n\n\ninner  \nend \t\n\n", "    indented\n\n\ninner  \nend"),
    (b"one\r\ntwo\rthree\r\n", "one\ntwo\rthree"),
    (b"```\n<!-- include: b.md -->\n```\n@param b.md", None),
    (b"%s %n {{other}} ${HOME} \\n \x1b[0m", None),
    ("é e\u0301 日本語 😀 \ufeff \ufffe end".encode(), None),
    *(("\ufeffé😀\r\nb".encode(f"utf-{bits}-{end}"), "é😀\nb")
      for bits in (16, 32) for end in ("le", "be")),
    (b"x" * (4 * MIB), None),
    (b"", ""), (b" \r\n\n", ""), (b"\xef\xbb\xbf", ""), (b"---\nrole: x\n---", ""),
]


def test_a_file_loses_its_wrapping_and_nothing_else(site, source):
    for content, text in TEXTS:
        source.write_bytes(content)
        parts = ["A", content.decode() if text is None else text, "C\n"]
        assert site.read("ada") == "\n\n".join(filter(None, parts)), content[:60]
    assert problems(site) == ""


def test_a_file_reached_twice_appears_once_at_its_first_place(site, source):
    source.symlink_to("b.md")
    site.rules({"always:always": ["prompts/b.md", "prompts/a.md", "prompts/b.md"],
                "role:developer": ["prompts/x.md", "prompts/c.md", f"{site.home}/prompts/./a.md"]})
    assert site.read("ada") == "B\n\nA\n\nC\n"


def test_a_prompt_over_its_limit_is_refused_and_others_are_served(site, source):
    paths = [f"prompts/big{n}.md" for n in range(5)]
    for path in paths:
        site.write(path, "x" * (4 * MIB))
    site.rules({"role:developer": paths, "role:reviewer": "prompts/b.md"})
    with pytest.raises(OSError):
        site.read("ada")
    assert "16 MiB" in problems(site)
    assert site.read("bob") == "B\n"


def test_a_link_out_of_the_roots_is_refused_at_the_read(site, source):
    site.settings()
    site.write("prompts/shared/p.md", "Shared")
    source.symlink_to("shared/p.md")
    assert site.read("ada") == "A\n\nShared\n\nC\n"
    site.sh(f"ln -sf {site.write('private.md', 'Private text')} {source}")
    assert is_marker(site.read("ada").split("\n\n")[1])
    assert "roots" in problems(site)
    views = site.sh("cat ada/{SYSTEM.md,explain.txt,build.json,history.jsonl}").stdout
    assert "Private text" not in views + site.run("rules", "test", "--agent", "ada").stdout


def test_a_loop_of_includes_is_named(site, source):
    source.write_text("X\n<!-- include: y.md -->")
    site.write("prompts/y.md", "Y\n<!-- include: x.md -->")
    assert site.read("ada").startswith("A\n\nX\nY\n[prismfacet: ")
    assert "x.md" in problems(site) and "loop" in problems(site)
