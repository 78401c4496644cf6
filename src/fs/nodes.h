/*
 * The nodes that the kernel knows, by id. Nothing here calls FUSE.
 *
 * The page cache and fstat() go by node, so each version of a file gets its own, and a descriptor
 * keeps its bytes and size whatever happens later. A node holds no content.
 */
#pragma once

#include "fs/place.h"

#include <sys/stat.h>

#define PF_ROOT_ID 1

typedef struct PfNode PfNode; /* a shared value */

/*
 * A shared value, which starts with the nodes that the last daemon left in `vault`. Past `limit`
 * nodes, it is crowded. Every file belongs to us and to `group`.
 */
PfNodes *pf_nodes_new(size_t limit, gid_t group, PfVault *vault);

/* Sleeps until the table is crowded. Returns false after pf_nodes_stop(). */
bool pf_nodes_wait_until_crowded(PfNodes *nodes);
void pf_nodes_stop(PfNodes *nodes);
/* The least recently used name and its folder, for the kernel to forget; NULL if not crowded. */
char *pf_nodes_evict(PfNodes *nodes, uint64_t *parent);

/*
 * A new reference, or NULL for an unknown id. Sets what `place` says about the node. Its name is
 * copied into `name`, since a rename can change it.
 */
PfNode *pf_node_get(PfNodes *nodes, uint64_t id, PfPlace *place, char name[PF_FILE_NAME_MAX + 1]);
uint64_t pf_node_id(const PfNode *node);

/*
 * Finds or makes the node for `place` at `version`, which is NULL for a folder, and returns its id
 * or 0. The node stays until pf_node_forget() has been called for each such lookup. Fails if the
 * caller is a member of the group, and the kernel holds on to twice the limit of nodes that were
 * made for that member.
 */
uint64_t pf_node_look_up(PfNodes *nodes, PfNode *parent, const PfPlace *place,
                         const PfVersion *version, struct stat *st, GError **error);
void pf_node_forget(PfNodes *nodes, uint64_t id, uint64_t lookups);

/* Returns whether the node has a writer. */
bool pf_node_stat(PfNodes *nodes, PfNode *node, struct stat *st);
bool pf_node_is_version(PfNodes *nodes, PfNode *node, const PfVersion *version);
/* An inode number goes by the path, or `cp` would fail when it meets an edit. */
uint64_t pf_node_child_number(const PfNode *parent, const char *name);

/* Notes a reader, and returns whether it is the first. */
bool pf_node_first_open(PfNode *node);

/* A file with a writer exists, and keeps its node, before anything is stored. */
void pf_node_count_writer(PfNodes *nodes, PfNode *node, int change);
bool pf_node_has_writer(PfNodes *nodes, PfNode *parent, const char *name);
void pf_node_set_size(PfNodes *nodes, PfNode *node, size_t size);

/* These change which node a name leads to. The old node stays for those who have it open. */
void pf_node_unlink(PfNodes *nodes, PfNode *parent, const char *name);
void pf_node_rename(PfNodes *nodes, PfNode *parent, const char *from, const PfPlace *to);

/* --- For events.c --- */

/* What the kernel knows of one agent's prompt, and so all that can be watched. A shared value. */
typedef struct {
    PfNode *folder;
    const char *agent;
    GArray *files; /* the uint64_t id of each version of SYSTEM.md */
    PfDigest told; /* the bytes that watchers last heard of, or first saw; empty if unknown */
} PfAudience;

GPtrArray *pf_nodes_audiences(PfNodes *nodes);
void pf_audience_set_told(PfNodes *nodes, const PfAudience *audience, const PfDigest *told);
/* Counts those that were recovered too. */
uint64_t pf_nodes_agent_folders_made(PfNodes *nodes);
/* Both count one more lookup of a prompt's node as it is, and return its id; or 0 for none. */
uint64_t pf_node_look_up_id(PfNodes *nodes, uint64_t id, struct stat *st);
uint64_t pf_node_look_up_named(PfNodes *nodes, PfNode *parent, const char *name, struct stat *st);
