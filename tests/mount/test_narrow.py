"""Reports on an 80-column terminal, with names as long as real ones."""

import re
import shutil

from test_reports import columns, on_terminal

AGENT = "engineering-backend-architect"
NAMES = [AGENT, "specialized-agentic-identity-and-trust-architect", "qa"]
PATHS = [f"prompts/engineering/{name}.md" for name in NAMES]
TRIAL = "shorter-answers-for-the-engineering-department"
REPORTS = [f"explain {AGENT}", f"explain {NAMES[1]}", "agents", "check", f"log {AGENT}",
           "status mnt", "rules list", "rules log", f"rules test --agent {AGENT}", "--help",
           "rules add --help", "trial --help", "agents --help",
           f"agents set {AGENT} {AGENT}=x", "trial list", f"trial set {TRIAL} --percent 100",
           "review --from old", "review --help", f"agents --using {PATHS[1]}",
           f"log --file {PATHS[1]}", "log --grep Text"]


def rejoined(shown, piped):
    """A path that no line can hold may break after a slash."""
    for path in re.findall(r"\S{76,}", piped):
        shown = re.sub(re.escape(path).replace("/", r"/\s*"), path, shown)
    return shown


def test_no_report_overflows_or_splits_a_word_or_its_titles(site):
    for path in PATHS:
        site.write(path, "Text.")
    site.write("routers/engineering-department-of-the-agent", "#!/bin/sh\necho x\n", 0o755)
    site.mount()
    site.run("rules", "import", "home/prompts", "--router", "agent-id")
    site.read(AGENT)
    site.sh(f"echo {PATHS[1]} >> rules/agent-id:{AGENT}; cat {AGENT}/SYSTEM.md")
    shutil.copytree(site.home, site.folder / "old")
    site.run("trial", "start", TRIAL, *PATHS, "--agents", ",".join(NAMES))
    site.write(f"trials/{TRIAL}/{PATHS[1]}", "Other text.")
    for command in REPORTS:
        shown = on_terminal(site, command, NO_COLOR="1")
        done = site.run(*command.split(), status=None)
        piped = done.stdout + done.stderr
        assert max(map(columns, shown.splitlines())) <= 80, command
        assert rejoined(shown, piped).split() == piped.split(), command
        lines = [line.split() for line in shown.splitlines()]
        for titles in re.findall(r"^[A-Z~ ]+$", piped, re.M):
            assert titles.split() in lines, command


def test_the_reports_of_a_trials_start_and_end_fit(site):
    for path in PATHS:
        site.write(path, "Text.")
    for command in [f"start {TRIAL} {' '.join(PATHS)} --agents {','.join(NAMES)}",
                    f"stop {TRIAL}", f"promote {TRIAL}"]:
        shown = on_terminal(site, f"trial {command}", NO_COLOR="1")
        assert all(path in shown for path in PATHS), shown
        # A path to copy stays whole, however long.
        assert all(columns(line) <= 80 or len(line.split()) == 1 for line in shown.splitlines())
