"""What the tests of composed prompts and of the commands share."""

import hashlib
import json
import re

from harness import MARKER

MIB = 1 << 20
REGISTRY_HEAD = "| Project | File |\n|---|---|\n"


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def give_rule(site, text, name="always:always", file="prompts/a.md"):
    """Writes a prompt file, and adds a rule that points at it."""
    path = site.write(file, text)
    site.rules({**site.stored_rules(), name: file})
    return path


def give_workspace(site, files, agent="ada", **settings):
    """Gives each agent the workspace `ws/AGENT`, and fills that of `agent`."""
    site.settings(workspace="ws/{agent}", **settings)
    (site.home / "ws" / agent).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        site.write(f"ws/{agent}/{name}", content)
    return site.home / "ws" / agent


def give_layout(site, base, turn=()):
    """Writes a layout and returns its path. A section is its name, or the whole object."""
    def sections(items):
        return [item if isinstance(item, dict) else {"section": item} for item in items]
    site.write("layout.json", {"base": sections(base), "turn": sections(turn)})
    return "layout.json"


def give_chat_layout(site, **settings):
    """The smallest layout that shows chat text."""
    layout = give_layout(site, ["rules"], ["rules", "history", "memory", "summary", "input"])
    site.settings(layout=layout, **settings)


def fenced(heading, text):
    return f"## {heading}\n\n```text\n{text}\n```"


def markers(prompt):
    return [line for line in prompt.split("\n") if line.startswith(MARKER)]


def build_of(site, agent="ada"):
    return json.loads(site.read(agent, "build.json"))


def part_named(build, name):
    (part,) = [part for part in build["parts"] if part["name"] == name]
    return part


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def problems_of(site):
    return "\n".join(site.status()["problems"])


def state_holds(site, text):
    return any(text.encode() in path.read_bytes() for path in site.state.iterdir())


def outside_fences(prompt):
    """The lines that a CommonMark reader finds outside fenced code."""
    lines, closer = [], None
    for line in re.split(r"\r\n?|\n", prompt):
        if closer:
            closer = None if closer.fullmatch(line) else closer
        elif opener := re.match(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})", line):
            closer = re.compile(rf" {{0,3}}{opener[1]}+[ \t]*")
        else:
            lines.append(line)
    return lines
