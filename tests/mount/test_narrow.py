"""Reports on an 80-column terminal, with names as long as real ones."""

import re

from test_reports import columns, on_terminal

AGENT = "engineering-backend-architect"
NAMES = [AGENT, "specialized-agentic-identity-and-trust-architect", "qa"]
PATHS = [f"prompts/engineering/{name}.md" for name in NAMES]
REPORTS = [f"explain {AGENT}", f"explain {NAMES[1]}", "agents", "check", f"log {AGENT}",
           "status mnt", "rules list", "rules log", f"rules test --agent {AGENT}", "--help",
           "rules add --help", "trial --help", "agents --help",
           f"agents set {AGENT} {AGENT}=x"]


def test_no_report_overflows_or_splits_a_word_or_its_titles(site):
    for path in PATHS:
        site.write(path, "Text.")
    site.write("routers/engineering-department-of-the-agent", "#!/bin/sh\necho x\n", 0o755)
    site.mount()
    site.run("rules", "import", "home/prompts", "--router", "agent-id")
    site.read(AGENT)
    site.sh(f"echo {PATHS[1]} >> rules/agent-id:{AGENT}; cat {AGENT}/SYSTEM.md")
    for command in REPORTS:
        shown = on_terminal(site, command, NO_COLOR="1")
        done = site.run(*command.split(), status=None)
        piped = done.stdout + done.stderr
        assert max(map(columns, shown.splitlines())) <= 80, command
        assert shown.split() == piped.split(), command
        lines = [line.split() for line in shown.splitlines()]
        for titles in re.findall(r"^[A-Z~ ]+$", piped, re.M):
            assert titles.split() in lines, command
