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

Only *mount*, *unmount*, *restart*, *status* and *rules reload-routers* need FUSE.
*prompt-rules* _VERB_ is *prismfacet rules* _VERB_. On a terminal, reports fit
its width.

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

	A keeper process holds the mount, and replaces the daemon that serves it if
	that crashes or hangs. No read fails meanwhile, and sessions stay.

	The daemon logs problems, refusals and what happens to routers: to standard
	error under *--foreground*, else to daemon.log in the state.

*unmount* [_DIR_]
	Stop serving.

*restart* [_DIR_] [*--all*]
	Hand the mount over to the program that is installed now. Nothing fails
	meanwhile, and if the new program does not start, the old one stays.
	*--all* restarts every mount of yours, and for root every mount.

*status* [_DIR_]
	Show the health of the mount, its routers and its latest refusals, and the
	daemon's restarts with the last cause.

*render* _AGENT_ [*--message* _TEXT_|*--turn* _FILE_] [*--session* _ID_] [*-o*|*--output* _FILE_] [*--watch*]++
*render* *--all* *--output* _DIR_ [*--watch*]
	Give the same bytes as the mount, without one. *--message* or *--turn*
	(JSON; *-* is standard input) composes for a turn, and *--session* makes it
	the next turn of that conversation. *--all* writes _DIR_/_AGENT_/SYSTEM.md for every known agent.
	Files are replaced atomically, and only on change. *--watch* keeps them
	current until stopped.

*run* _AGENT_ *--* _PROGRAM_...
	Start *claude*, *codex*, *gemini*, *opencode* or *pi* as _AGENT_. It gets
	the base, each turn's text and later edits, beside its own prompt and your
	own settings. Refuses any other program, and what *exec* refuses.

*hook* _AGENT_ [*--program* _NAME_] [*--have* _HASH_] [*--part* _N_/_M_]
	Answer a command hook of Claude Code, Codex or Gemini CLI: at a start the
	base, and at a prompt what the turn adds. Trouble is told in the answer,
	with exit status 0. *--program* sets the limit on the text, *--have* names
	the base in the system prompt, and *--part* shares a subagent's long base
	among _M_ hooks.

*exec* _AGENT_ *--* _COMMAND_...
	Run _COMMAND_ with the prompt's path in *PRISMFACET_PROMPT*. The path also
	replaces *{}* where that is a whole argument, the whole value of
	_NAME_*={}*, or *"{}"* within such a value. Refuses an unknown agent, and a
	prompt that is empty or has a problem.

*mcp* [*--allow* _PREFIX_]...
	Serve *add*, *remove*, *list*, *test* and *reload-routers* as MCP tools,
	over stdio. Callers change only rules whose names start with a _PREFIX_, so
	by default none, and point them only into the setting *roots*. Each agent's
	base, without workspace text, is also a prompt and a resource.

## Inspecting

*explain* _AGENT_ [*--message* _TEXT_|*--turn* _FILE_] [*--session* _ID_]
	Show each router, key, rule and file behind a prompt, and what was left out.
	*--session* explains the next turn of that conversation, and does not count
	it.

*agents* [*--using* _FILE_]
	List the agents, or those whose prompt holds _FILE_, with the size of each
	prompt, whether it has been read, and by which programs. _FILE_ also counts
	where only a turn gets it, and where a trial stands in for it.

*check* [*--strict*]
	Find every problem in the home. Warns of keys that have no rule, and of
	rules that no agent gets. If OpenClaw uses the home, also finds the settings
	under which it would skip the plugin. *--strict* fails on warnings too.

## Changing prompts

*agents set* _AGENT_ _FIELD_=_KEY_...
	Fix an agent's ego fields in the settings. Commas part several keys, and
	no key unfixes the field.

*review* [*--from* _OLD_] [*--to* _NEW_] [*--markdown*]
	Show whose prompt differs between two folders or git revisions; by default,
	HEAD and the home. Fails on a new problem. *--markdown* is for a pull
	request. It runs the routers of both sides.

*trial start* _NAME_ _FILE_... [*--agents* _A_,_B_] [*--percent* _N_]
	Copy files into trials/_NAME_/ in the home. The trial's agents get these
	copies in place of the originals.

*trial set* _NAME_ [*--agents* _A_,_B_] [*--percent* _N_]
	Change who is in a trial. In an id, \* is any text. A higher percentage only
	adds agents.

*trial list*
	List the trials, with their files and agents.

*trial stop* _NAME_
	Take everyone out of a trial. Its files stay.

*trial promote* _NAME_
	Put a trial's files in place for everyone, in one step, and remove it.
	Refuses if an original has changed since the start.

*restore* _FILE_ [_HASH_]
	Write back a version of a file; by default, the latest that differs from it.
	The text that it replaces is stored first.

## Rules

With *--dry-run*, a command changes nothing and shows whose prompt would change,
in its base or in a turn.

*rules add* *--router* _ROUTER_ *--key* _KEY_ *--file* _FILE_ [*--append*] [*--if* _ROUTER_:_KEY_]... [*--unless* _ROUTER_:_KEY_]... [*--dry-run*]
	Point a rule at _FILE_, and print its old value. *--append* keeps the files
	that it had. _FILE_ starts at the current folder, and may be a pattern.
	*--if* and *--unless* add conditions; see *prismfacet*(5).

*rules remove* *--router* _ROUTER_ *--key* _KEY_ [*--dry-run*]
	Delete a rule.

*rules list* [*--router* _ROUTER_]
	List the rules and their files.

*rules test* *--agent* _AGENT_
	Show the rules that match an agent, and their text.

*rules import* _FILE_ [*--dry-run*]
	Set all the rules in a JSON file, in one step.

*rules import* _DIR_ *--router* _ROUTER_ [*--dry-run*]
	Set a rule for each .md file in _DIR_ and below, in one step. The key is the
	file's name less .md, or its folder's name if all files have one name.

*rules log* [*-n*|*--limit* _N_]
	Show who changed which rule, and when. A limit of 0 shows all.

*rules undo* [*--to* _N_] [*--dry-run*]
	Take back the last change, and one more each time. *--to* goes back to the
	rules as change _N_ left them; 0 is before the first.

*rules reload-routers*
	Load every router anew. A router whose own file changes is reloaded without
	this.

## History

*log* [_AGENT_] [*--session* _ID_] [*--grep* _TEXT_] [*--since* _WHEN_] [*-n*|*--limit* _N_]
	List the prompts that the fleet, an agent or one of its conversations was
	served, each with its reader. *--grep* keeps those that hold _TEXT_. _WHEN_
	is a time ago, such as 30m, 12h, 7d or 2w, or a local date, such as
	2027-01-31.

*log* *--file* _FILE_
	List the versions of a file.

*show* _HASH_
	Print a prompt that was served.

*diff* _AGENT_ [_HASH_ [_HASH_]]
	Show how an agent's prompt changed.

*forget* _AGENT_ _SESSION_
	Erase the records of a conversation.

*forget* *--containing* _TEXT_
	Erase all in the state that holds _TEXT_; *-* reads it from standard input.
	Refuses while the text is still in the home.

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

0 on success, 1 on a failure or when *status*, *check* or *review* finds a
problem, and 2 on wrong usage. *render* and *explain* print a prompt's problems on standard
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
