prismfacet(1)

# NAME

prismfacet, prompt-rules - serve composed system prompts to LLM agents, as files

# SYNOPSIS

*prismfacet* _COMMAND_ [_OPTION_]... [_ARGUMENT_]...

*prompt-rules* _VERB_ [_OPTION_]...

# DESCRIPTION

Routers map an agent's id to keys, rules map keys to Markdown files, and a
layout joins those files into the agent's prompt. *prismfacet*(5) describes
these files and the mount.

Only *mount*, *unmount*, *status* and *rules reload-routers* need FUSE.
*prompt-rules* _VERB_ is *prismfacet rules* _VERB_.

# OPTIONS

Options go anywhere before a *--*. Every command takes these.

*--home* _DIR_
	The folder of rules, prompts and routers.

*--state* _DIR_
	The folder of history and last good answers.

*--json*
	Report as JSON.

*-h*, *--help*
	List the commands, or one command's options.

*--version*
	Show the version.

# COMMANDS

## Serving

*init* [*--openclaw*]
	Make a home with a small working example, overwriting nothing.
	For a real fleet, the home starts with no rules. *--openclaw* adds
	OpenClaw's agents to the settings, and adds the plugin and the MCP server to
	OpenClaw's own, through *openclaw config patch*. It can be run again.

*mount* [_DIR_] [*-f*|*--foreground*] [*--read-only*] [*--allow-group* _GROUP_]
	Serve the prompts on _DIR_, and return once reads work. _DIR_ is
	/mnt/prismfacet where that can be written, else
	$XDG_RUNTIME_DIR/prismfacet. A dead mount there is cleared first.

	*--foreground* stays until SIGTERM, SIGINT, SIGHUP or an unmount.
	*--read-only* refuses changes to the rules through the mount; sessions
	still work. *--allow-group* lets a group, by name or number, read prompts
	and use its own sessions. Unless root mounts, that needs the line
	*user_allow_other* in /etc/fuse.conf.

*unmount* [_DIR_]
	Stop serving.

*status* [_DIR_]
	Show the health of the mount, its routers and its latest refusals.

*render* _AGENT_ [*--message* _TEXT_|*--turn* _FILE_] [*--session* _ID_] [*-o*|*--output* _FILE_] [*--watch*]++
*render* *--all* *--output* _DIR_ [*--watch*]
	Give the same bytes as the mount, without one. *--message* or *--turn*
	(JSON; *-* is standard input) composes for a turn, which is recorded under
	*--session*. *--all* writes _DIR_/_AGENT_/SYSTEM.md for every known agent.
	Files are replaced atomically, and only on change. *--watch* keeps them
	current until stopped.

*exec* _AGENT_ *--* _COMMAND_...
	Run _COMMAND_ with the prompt's path in *PRISMFACET_PROMPT*. The path also
	replaces *{}* where that is a whole argument, the whole value of
	_NAME_*={}*, or *"{}"* within such a value. Refuses an unknown agent, and a
	prompt that is empty or has a problem.

*mcp* [*--allow* _PREFIX_]...
	Serve *add*, *remove*, *list*, *test* and *reload-routers* as MCP tools,
	over stdio. Callers change only rules whose names start with a _PREFIX_, so
	by default none, and point them only into the setting *roots*.

## Inspecting

*explain* _AGENT_ [*--message* _TEXT_|*--turn* _FILE_]
	Show each router, key, rule and file behind a prompt, and what was left out.

*agents* [*--using* _FILE_]
	List the agents, or those whose prompt holds _FILE_, with the size of each
	prompt and whether the agent has read it.

*check*
	Find every problem in the home. Warns of keys that have no rule, and of
	rules that no agent gets. If OpenClaw uses the home, also finds the settings
	under which it would skip the plugin.

## Rules

With *--dry-run*, a command changes nothing and shows whose prompt would change.

*rules add* *--router* _ROUTER_ *--key* _KEY_ *--file* _FILE_ [*--append*] [*--dry-run*]
	Point a rule at _FILE_, and print its old value. *--append* keeps the files
	that it had. _FILE_ starts at the current folder.

*rules remove* *--router* _ROUTER_ *--key* _KEY_ [*--dry-run*]
	Delete a rule.

*rules list* [*--router* _ROUTER_]
	List the rules and their files.

*rules test* *--agent* _AGENT_
	Show the rules that match an agent, and their text.

*rules import* _FILE_ [*--dry-run*]
	Set all the rules in a JSON file, in one step.

*rules log* [*-n*|*--limit* _N_]
	Show who changed which rule, and when. A limit of 0 shows all.

*rules undo* [*--to* _N_] [*--dry-run*]
	Take back the last change, and one more each time. *--to* goes back to the
	rules as change _N_ left them; 0 is before the first.

*rules reload-routers*
	Load every router anew. A router whose own file changes is reloaded without
	this.

## History

*log* _AGENT_ [*--session* _ID_] [*-n*|*--limit* _N_]
	List the prompts that an agent, or one of its conversations, was served.

*show* _HASH_
	Print a prompt that was served.

*diff* _AGENT_ [_HASH_ [_HASH_]]
	Show how an agent's prompt changed.

*forget* _AGENT_ _SESSION_
	Erase the records of a conversation.

# ENVIRONMENT

*PRISMFACET_HOME*
	The home, unless *--home* is given. The default is
	$XDG_CONFIG_HOME/prismfacet.

*PRISMFACET_STATE*
	The state, unless *--state* is given. The default is a folder for the home
	under $XDG_STATE_HOME/prismfacet.

*PRISMFACET_NODE*
	The Node that runs JavaScript and TypeScript routers, in place of the one on
	PATH.

*NOTIFY_SOCKET*
	Where *mount* tells systemd that reads work.

*NO_COLOR*
	Turns colour off.

# EXIT STATUS

0 on success, 1 on a failure or when *status* or *check* finds a problem, and 2
on wrong usage. *render* and *explain* print a prompt's problems on standard
error, and exit with 0.

# EXAMPLES

```
prismfacet init
prismfacet mount ~/prompts
cat ~/prompts/ada/SYSTEM.md
echo prompts/on-call.md > ~/prompts/rules/agent-id:ada
prismfacet explain ada
```

To mount at boot, as the user that the agents run as:

```
systemctl enable --now prismfacet@USER
```

# SEE ALSO

*prismfacet*(5), *fusermount3*(1)
