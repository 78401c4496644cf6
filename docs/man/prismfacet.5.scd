prismfacet(5)

# NAME

prismfacet - the home, the settings and the mount of PrismFacet

# THE HOME

A relative path in these files starts at the home, and ~/ is the user's home
directory. A change shows on the next read. While a file is broken its last good
form stays in force, and *prismfacet status* reports it.

*rules.json*
	Maps _ROUTER_:_KEY_ to an entry or a list of entries, as in
	{"role:developer": "prompts/dev.md"}. The routers *always* and *agent-id*,
	and one for each of *egoFields*, apply to every read. Those of
	*contextFields*, and *mention*:_PHRASE_, apply to a turn.

*prompts/*
	Markdown files. Front matter is dropped. In a rule's file, a line
	*<!-- include:* _PATH_ *-->* pulls in a file relative to it, and
	*{{prismfacet.agent}}* and *{{prismfacet.*_ROUTER_*}}* give the id and a
	router's keys.

*routers/*
	Drop-in routers, each named after its file, with 2 s to answer. _NAME_.so is
	built against <prismfacet/router.h>. _NAME_.js, .mjs or .ts exports
	*resolve({agentId})*. Any other executable gets the id as its argument and
	the context as JSON on standard input, and prints one key a line.

*trials/*_NAME_*/*
	A trial. Its *trial.json*, such as {"agents": ["ada"], "percent": 10}, says
	who is in it. They get its prompts/dev.md in place of the home's, and so on.
	Keep nothing else in trials/.

*prismfacet.json*
	The settings, all optional. An unknown key is an error.

# ENTRIES

```
prompts/dev.md
prompts/policies/*.md unless agent-id:sandbox-*
"prompts/what if x:y.md" if "mention:ship it"
```

An entry is a path, and any number of conditions. It is used when every *if*
_ROUTER_:_KEY_ holds and no *unless* does. One with a condition on the turn is
added by the turn.

A \* stands for any text in a condition's key, and in a path's last name, where
it takes each file that fits, in byte order. Double quotes go around a key with
spaces, and around a path that would read as a condition. Inside them, a
backslash goes before a double quote or a backslash.

# SETTINGS

*rulesFile*, *routersDir*
	Other places for rules.json and routers/.

*ego*
	A file such as {"agent-scope": {"ada": {"role": "developer"}}}, which may be
	absent unless it is named. Default: ~/.openclaw/ego.json.

*egoFields*
	The fields of that file that are routers. Default: role, position.

*contextFields*
	The fields of a turn's context that are routers. Default: channel, model.

*order*
	Routers from general to specific; the rest follow by name. Default: always,
	role, position, agent-id.

*layout*
	*default* (rules only), *openclaw* or *openboa* (with workspace files), or
	the path of a layout file.

*workspace*
	An agent's own folder, where {agent} stands for its id. A table in its
	MEMORY.md, with the columns Project and File, names the files that a turn
	adds when its message mentions the project.

*agents*
	By id, the *workspace*, *layout*, *maxChars* and *fields* of one agent.
	*fields*, such as {"role": "reviewer"}, wins over the ego file.

*roots*
	The folders that hold prompts. Links and includes under them may not lead
	out. Default: prompts.

*separator*
	What goes between parts. Default: a blank line.

*maxFileChars*
	Where a workspace or project file is trimmed. Default: 20000.

*maxChars*
	A budget for the whole prompt. Rule files are never dropped.

*historyWindow*
	How many chat messages a layout shows. Default: 20.

*stickyTurns*
	A mention stays in force for this many more turns. Default: 0.

*sessionBase*
	With *first*, a conversation keeps the base that it began with. Default:
	current.

*keepDays*, *keepMiB*
	How much history is kept. Default: 30 and 256.

# THE STATE

*history.db*, *journal.db*, and files that end in *.spool*
	The prompts served, versions of files, rule changes and last good answers.

*conversations.db*
	The names and bases that conversations remember.

*given/*
	One hash for each conversation of a hook, and no text.

*daemon.log*
	The log of a mount in the background.

# THE MOUNT

Every name at the top is an agent, but for *rules* and names that start with a
dot. A line that starts with "[prismfacet: " marks text that is missing or
trimmed.

*rules/*_ROUTER_*:*_KEY_
	One entry a line. A write is checked and synced before it returns, and a
	refused one leaves the rule as it was. *rm* deletes. A / or % in the key is
	percent-encoded.

_AGENT_*/SYSTEM.md*
	The prompt. An open descriptor keeps one whole version. A watcher, such as
	inotify or chokidar, hears when it changes.

_AGENT_*/explain.txt*, *build.json*
	Why it is so, for people and for programs.

_AGENT_*/history.jsonl*
	Each distinct prompt that the agent was served, turns aside.

_AGENT_*/sessions/*_ID_*/*
	Needs no mkdir. Write the user's message to *message*, or the whole turn to
	*turn.json*, then read SYSTEM.md, explain.txt or build.json there. A turn
	has the optional fields message, history, summary, memory, workspace,
	context, refresh and projects. *history* takes OpenAI's and Anthropic's
	messages, *refresh*: true takes up the current base, and *projects*: false
	leaves projects out. A session belongs to its first writer, and goes after
	an idle hour, with *rm -r*, or when the mount ends.

_AGENT_*/prompts/*_ID_*.jsonl*
	One record for each turn of that conversation.

*.prismfacet/ask*
	For a gateway, which opens it once for reading and writing. For each turn,
	write one line of JSON, such as {"agent": "ada", "session": "1",
	"message": "Hi"}, and read one line back. The prompt is its *base* followed
	by its *turn*; a refusal has *error* instead. If the daemon crashes in the
	middle of a request, the descriptor fails with EIO: open the file again.

*.prismfacet/metrics.prom*
	Counters, read times and health, in Prometheus's text format.

*.prismfacet/status.json*, *errors*, *reload*, *pid*
	The health; the latest refusals, with reasons; a file to write to so that
	the routers reload; the daemon's process id. SIGTERM to that process ends the
	mount; after SIGKILL, the keeper starts another daemon.

The mount is private to the user who made it. Under *--allow-group*, the group's
members read prompts and rules, and their own sessions, records and refusals.
They cannot change rules, read status.json or history.jsonl, or name a workspace
in a turn.

# FSTAB

```
/srv/prompts /mnt/prismfacet fuse.prismfacet setuid=USER,nofail 0 0
```

The source is the home. *mount*(8) looks for the helper *mount.fuse.prismfacet*
only in /sbin.

*setuid=*_USER_
	Run as this user, who must be able to write to the mount point.

*state=*_DIR_, *allow-group=*_GROUP_, *ro*
	As *--state*, *--allow-group* and *--read-only*.

# LIMITS

4 MiB for a source or a turn, 16 MiB for a prompt, and 64 MiB for rules.json or
the ego file. Includes go 8 deep. There are at most 10,000 sessions, or 256 MiB
of them.

# SEE ALSO

*prismfacet*(1), *fstab*(5), *fuse*(4)
