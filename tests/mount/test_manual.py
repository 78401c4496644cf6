"""The manual's console examples, run as written. In their output, … stands for anything."""

import re
import shutil

import pytest
from harness import ROOT

pytestmark = pytest.mark.once
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = ["README.md", "docs/mount.md", "docs/settings.md", "docs/commands.md",
                 "docs/history.md", "docs/trials.md", "docs/conversations.md",
                 "docs/turns.md"]


def examples(page):
    """The script and the output of each console block."""
    blocks = re.findall(r"^```console\n(.*?)^```$", page.read_text(), re.S | re.M)
    assert blocks
    for block in blocks:
        lines = block.splitlines(keepends=True)
        yield ("".join(line[2:] for line in lines if line.startswith(("$ ", "> "))),
               "".join(line for line in lines if not line.startswith(("$ ", "> "))))


def fits(expected, printed):
    return re.fullmatch(re.escape(expected).replace("…", ".*"), printed)


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_each_example_prints_what_the_page_says(site, page):
    shutil.rmtree(site.home)
    site.run("init")
    site.mount()
    for script, expected in examples(ROOT / page):
        printed = site.sh(f"set +e; exec 2>&1\n{script}", status=None).stdout
        assert fits(expected, printed), printed


def test_each_link_leads_to_a_file():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
