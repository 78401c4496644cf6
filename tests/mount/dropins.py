"""Drop-in routers named "team" of each kind. The keys red and blue give the prompts B and C."""

from harness import NODE24
from smallhome import furnish

RULES = {"team:red": "prompts/b.md", "team:blue": "prompts/c.md"}
FILES = {"c": "routers/team.so", "js": "routers/team.js", "sh": "routers/team"}
RED = {"c": 'call->key(call, "red");', "js": 'return "red";', "sh": "echo red"}
BLUE = {kind: body.replace("red", "blue") for kind, body in RED.items()}

C_ROUTER = """
#include <prismfacet/router.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
%(top)s
static int resolve(struct pf_call *call) { %(body)s return 0; }
const struct pf_router prismfacet_router = {
    .abi = PF_ROUTER_ABI, .resolve = resolve, %(members)s};
"""
JS_ROUTER = """
import fs from "node:fs";
%(top)s
export async function resolve({ agentId, turn, readFile }) { %(body)s }
"""
SH_ROUTER = "#!/bin/sh\n%(top)s\n%(body)s\n"


def prepare(site):
    furnish(site)
    site.rules(RULES)
    site.env["PRISMFACET_NODE"] = NODE24
    (site.home / "routers").mkdir()


def drop_in(site, kind, body, top="", members="", target=None):
    target = target or FILES[kind]
    pieces = {"body": body, "top": top, "members": members}
    if kind == "c":
        return site.compile_router(C_ROUTER % pieces, target)
    if kind == "js":
        return site.write(target, JS_ROUTER % pieces)
    return site.write(target, SH_ROUTER % pieces, mode=0o755)


def report(site, name="team"):
    """What status says of one router, or None."""
    return next((router for router in site.status()["routers"] if router["name"] == name), None)
