"""Installs the real programs under build-tools/clients, each when it is first needed.

`python3 -m clients.install [NAME]...`, run in tests/, installs them ahead of time.
"""

import os
import subprocess
import sys
from pathlib import Path

from harness import NODE24, ROOT

PACKAGES = {
    "openclaw": ("openclaw", "2026.9.6"),
    "claude": ("@anthropic-ai/claude-code", "2.1.358"),
    "codex": ("@openai/codex", "0.177.4"),
    "gemini": ("@google/gemini-cli", "0.72.0"),
    "opencode": ("opencode-ai", "1.19.5"),
    "pi": ("@earendil-works/pi-coding-agent", "1.12.0"),
}


def install(name):
    """Returns the node_modules folder that holds the program `name`."""
    package, version = PACKAGES[name]
    prefix = ROOT / "build-tools/clients" / f"{name}-{version}"
    finished = prefix / "finished"
    if not finished.exists():
        prefix.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            ["npm", "install", "--no-audit", "--no-fund", "--loglevel=error", "--prefix", prefix,
             f"{package}@{version}"],
            env={**os.environ, "PATH": f"{Path(NODE24).parent}:{os.environ['PATH']}"},
            stdout=sys.__stderr__, check=True, timeout=900)
        finished.touch()
    return prefix / "node_modules"


def openclaw_package():
    return install("openclaw") / "openclaw"


if __name__ == "__main__":
    for each in sys.argv[1:] or PACKAGES:
        print(install(each))
