"""The .jsonl files are streamed: they have no limit on size, and holding one open costs little."""

import contextlib
import json
import os

import pytest
from harness import SANITIZED, pss_kib
from stress import busy

MIB = 1 << 20
TEXT = "x" * (MIB // 2)


@pytest.fixture
def records(site):
    site.write("prompts/big.md", TEXT)
    site.write("prompts/small.md", "Small.")
    site.rules({"agent-id:ada": "prompts/big.md", "agent-id:bob": "prompts/small.md"})
    site.mount()
    site.turn("ada", "chat", "Hello")
    return site.mnt / "ada/prompts/chat.jsonl"


def test_a_file_over_64_mib_is_read_whole_beside_50_descriptors_and_other_readers(site, records):
    for number in range(139):
        site.turn("ada", "chat", f"Turn {number}")
    assert records.stat().st_size > 64 * MIB
    before = pss_kib(site.pid)
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(open(records, "rb")) for _ in range(50)]
        for number, file in enumerate(files):
            assert len(os.pread(file.fileno(), 100, number * MIB)) == 100
        assert SANITIZED or pss_kib(site.pid) - before < 48 * 1024

        count = 0
        for count, line in enumerate(files[0], 1):
            assert json.loads(line)["compiledText"] == TEXT + "\n"
            assert site.turn("bob", "other", f"Turn {count}") == "Small.\n"
        assert count == 140
        assert files[0].tell() == os.fstat(files[0].fileno()).st_size


def test_a_descriptor_has_whole_lines_and_its_exact_size_while_turns_come(site, records):
    site.turn("bob", "chat", "Hello")
    with busy(lambda *_: site.turn("bob", "chat", "Again")):
        for _ in range(100):
            with open(site.mnt / "bob/prompts/chat.jsonl", "rb") as file:
                lines = file.read()
                assert len(lines) == os.fstat(file.fileno()).st_size and lines.endswith(b"}\n")


def test_a_descriptor_fails_rather_than_show_a_forgotten_conversation(site, records):
    with open(records, "rb") as file:
        site.run("forget", "ada", "chat")
        with pytest.raises(OSError):
            file.read()
    assert "erased" in site.errors()


def test_descriptors_that_stop_within_large_records_share_a_bounded_cache(site, records):
    site.write("prompts/big.md", "y" * (4 * MIB - 1))
    site.read("ada")
    before = pss_kib(site.pid)
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(open(site.mnt / "ada/history.jsonl", "rb")) for _ in range(50)]
        for file in files:
            assert os.pread(file.fileno(), 100, 2 * MIB) == b"y" * 100
        assert SANITIZED or pss_kib(site.pid) - before < 96 * 1024
        assert json.loads(files[0].readlines()[-1])["bytes"] == 4 * MIB
