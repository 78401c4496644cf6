#!/usr/bin/python3
"""Stands in for the openclaw command, with the answers that the real one gives."""

import json
import os
import sys
from pathlib import Path


def merge(settings, patch):
    for key, value in patch.items():
        if isinstance(value, dict):
            merge(settings.setdefault(key, {}), value)
        else:
            settings[key] = value


def fail(message, **more):
    print(json.dumps({"ok": False, "error": {"type": "cli_error", "message": message}, **more}))
    sys.exit(1)


path = Path.home() / ".openclaw/openclaw.json"
path.with_name("was-run").touch()
settings = json.loads(path.read_text())
if "bogus" in settings:
    fail("OpenClaw config is invalid", issues=[{"path": "<root>", "message": "Unrecognized key"}])
match sys.argv[1:]:
    case ["agents", "list", "--json"]:
        print(json.dumps([{"id": "main", "workspace": str(path.with_name("workspace"))}]))
    case ["config", "get", section, "--json"]:
        if section not in settings:
            fail(f"Config path is valid but unset: {section}.")
        print(json.dumps(settings[section]))
    case ["config", "patch", "--stdin"]:
        if os.environ.get("OPENCLAW_CONFIG_READONLY"):
            sys.exit("Config is externally managed.")
        merge(settings, json.load(sys.stdin))
        path.write_text(json.dumps(settings))
    case _:
        sys.exit("Unknown command.")
