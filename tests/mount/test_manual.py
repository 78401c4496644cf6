"""The manual's console examples, run as written. In their output, … stands for anything."""

import re
import shutil

import pytest
from harness import ROOT

pytestmark = pytest.mark.once
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = ["README.md", "docs/mount.md", "docs/settings.md", "docs/commands.md",
                 "docs/history.md", "docs/trials.md", "docs/turns.md"]


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_each_example_prints_what_the_page_says(site, page):
    shutil.rmtree(site.home)
    site.run("init")
    site.mount()
    blocks = re.findall(r"^```console\n(.*?)^```$", (ROOT / page).read_text(), re.S | re.M)
    assert blocks
    for block in blocks:
        lines = block.splitlines(keepends=True)
        script = "".join(line[2:] for line in lines if line.startswith(("$ ", "> ")))
        expected = "".join(line for line in lines if not line.startswith(("$ ", "> ")))
        printed = site.sh(f"set +e; exec 2>&1\n{script}", status=None).stdout
        assert re.fullmatch(re.escape(expected).replace("…", ".*"), printed), printed


def test_each_link_leads_to_a_file():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
