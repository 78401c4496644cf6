"""Has an old release use a home until kill -9, and prints all that it left, as JSON.

    PF_PREFIX=/where/0.1/is/installed PYTHONPATH=tests:tests/mount \
        python3 tests/golden/record_state.py > tests/golden/state-0.1.json

Version 0.1 is commit 3c570bf. mount/test_old_state.py opens the result.
"""

import json
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing

from composing import give_chat_layout, give_rule
from harness import Site

ROUTER = 'export const resolve = () => "maps";\n'


def dump(path):
    """The SQL that makes this database again, with its blobs as text where they are text."""
    def readable(match):
        text = bytes.fromhex(match[1]).decode().replace("'", "''")
        return match[0] if "\0" in text else f"CAST('{text}' AS BLOB)"

    with closing(sqlite3.connect(path)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        return [re.sub(r"X'([0-9A-F]*)'", readable, line) for line in database.iterdump()] + [
            f"PRAGMA user_version = {version};", "PRAGMA journal_mode = WAL;"]


def use(site):
    """Returns each prompt that ada got, by session. The last of all stay in the spools."""
    give_chat_layout(site)
    give_rule(site, 'Say "hi"\tin\\to é.')
    give_rule(site, "Maps.", "team:maps", "prompts/maps.md")
    site.write("prompts/dev.md", "Develop.")
    site.write("routers/team.mjs", ROUTER)
    site.ego(ada={"role": "dev"})
    site.mount()
    served = [("", site.read("ada")), ("chat", site.turn("ada", "chat", "first\nturn"))]
    site.sh("echo prompts/dev.md > rules/role:ops")
    site.run("rules", "undo")
    site.sh("echo prompts/dev.md > rules/role:qa")
    site.status()
    with (closing(sqlite3.connect(site.state / "history.db")) as history,
          closing(sqlite3.connect(site.state / "journal.db")) as journal):
        history.execute("BEGIN IMMEDIATE")
        journal.execute("BEGIN IMMEDIATE")
        site.sh("echo prompts/dev.md > rules/role:dev")
        served += [("", site.read("ada")), ("chat", site.turn("ada", "chat", "second"))]
        site.kill()
    subprocess.run(["fusermount3", "-uz", site.mnt], check=True, timeout=10)
    return served


def main():
    site = Site(tempfile.mkdtemp(prefix="pf-"))
    try:
        left = {
            "served": use(site),
            "home": {str(path.relative_to(site.home)): path.read_text()
                     for path in sorted(site.home.rglob("*")) if path.is_file()},
            "databases": {path.name: dump(path) for path in sorted(site.state.glob("*.db"))},
            "spools": {path.name: path.read_bytes().decode("latin-1")
                       for path in sorted(site.state.glob("*.spool"))},
        }
        print(json.dumps(left, indent=1).replace(str(site.folder), "@FOLDER@"))
    finally:
        site.close()


main()
