/*
 * The only code that reads an input, and the one mechanism behind "never stale" and "never torn".
 *
 * A computation reads through a PfInputs, which remembers each version that it got, missing files
 * included. Its result is good for as long as pf_inputs_hold(). All of this is safe across threads,
 * except that only one thread may add to a PfInputs.
 *
 * Locks, outermost first: one input's entry, which is held while that input is read; the table of
 * entries; the watcher. The pool of proxies, the last search of /proc and each PfFile have a lock
 * under which no other is taken.
 */
#pragma once

#include "source/file.h"

typedef struct PfSources PfSources; /* the cache of inputs; a shared value */
typedef struct PfInputs PfInputs;   /* a shared value */

/* With `watch`, inotify spares the checks. That pays only in a process that stays. */
PfSources *pf_sources_new(bool watch);

/* Call at the start of each request: what follows sees every change that was complete by now. */
void pf_sources_sync(PfSources *sources);
/* A number that changes with any watched input, as of the last pf_sources_sync(). */
uint64_t pf_sources_epoch(PfSources *sources);
/* Sleeps until something may have changed, or for `duration`. */
void pf_sources_wait(PfSources *sources, int64_t duration);
/*
 * Forgets inputs that nobody has held for a while. Reads those that were saved and not asked for
 * since, so that a read which meets the next save can be given this one. Compares those that
 * a program holds open, since a write through a mapping sends no event.
 */
void pf_sources_tidy(PfSources *sources);
/* Says what the caller has just written to a PF_READ_DATA file, to spare the next read a copy. */
void pf_sources_expect(PfSources *sources, const char *path, PfText *bytes);

/* Adds a line for each file system that a read has found hung, and that still does not answer. */
void pf_sources_problems(PfSources *sources, GPtrArray *problems);
/*
 * While frozen, an input that cannot be watched is checked only once. That is for a pass over many
 * agents by a one-off command: any other thread's reads would be stale meanwhile.
 */
void pf_sources_freeze(PfSources *sources, bool frozen);

PfInputs *pf_inputs_new(PfSources *sources);
/* New inputs that hold for as long as both of these do. */
PfInputs *pf_inputs_union(const PfInputs *a, const PfInputs *b);

/*
 * The current version of the absolute `path`, borrowed from `inputs`. Never NULL: a failure is a
 * version too. A save in progress is awaited for up to 250 ms; after that the result is the
 * previous version. Where nothing tells of writers, a changed file is awaited until it lies still.
 * A hung file system is awaited for 2 s, once, and its files too stay at their previous versions.
 */
PfFile *pf_inputs_read(PfInputs *inputs, const char *path, PfReadKind kind);

/* Whether every input is still the version that was read. */
bool pf_inputs_hold(PfInputs *inputs);
/* The same, and none is in the middle of a save. */
bool pf_inputs_hold_settled(PfInputs *inputs);
PfSources *pf_inputs_sources(const PfInputs *inputs);
/* The PfFiles, in the order of reading. */
const GPtrArray *pf_inputs_files(const PfInputs *inputs);
