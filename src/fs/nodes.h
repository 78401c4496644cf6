/*
 * The nodes that the kernel knows. A node's id is its address.
 *
 * The page cache and fstat() go by node, so each version of a file gets its own, and a descriptor
 * keeps its bytes and size whatever happens later. A node holds no content.
 */
#pragma once

#include "fs/tree.h"

#define PF_FOREVER 86400.0 /* seconds that the kernel may cache something for */

typedef struct PfNode PfNode; /* a shared value */

/* The result is a shared value. It starts a thread that keeps the number of nodes bounded. */
PfNodes *pf_nodes_new(PfFs *fs);
/* Ends that thread. Call while requests are still being served. */
void pf_nodes_stop(PfNodes *nodes);

/* Good while a request about it is under way. */
PfNode *pf_node_from_id(PfNodes *nodes, fuse_ino_t id);
/* `name` gets a copy of its name, since a rename can change that. */
PfPlace pf_node_place(PfNodes *nodes, PfNode *node, char name[PF_FILE_NAME_MAX + 1]);

/* Finds or makes the node for `place` at `version`, which is NULL for a folder. Counts a lookup. */
PfNode *pf_node_look_up(PfNodes *nodes, PfNode *parent, const PfPlace *place,
                        const PfVersion *version, struct fuse_entry_param *entry);
void pf_node_forget(PfNodes *nodes, PfNode *node, uint64_t lookups);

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

/* The name no longer leads to its node, or now leads to that of another name. */
void pf_node_unlink(PfNodes *nodes, PfNode *parent, const char *name);
void pf_node_rename(PfNodes *nodes, PfNode *parent, const char *from, const PfPlace *to);
