#include "fs/nodes.h"

#include "fs/tree.h"

#include <unistd.h>

struct PfNode {
    uint64_t id;
    uid_t maker;
    PfNode *parent;
    const char *agent; /* names of this node or of folders above it, which are never renamed */
    const char *session;
    atomic_bool opened;

    char *name;
    PfKind kind;
    uint64_t number;  /* st_ino */
    uint64_t lookups; /* that the kernel has yet to forget */
    int writers;
    PfDigest digest;
    size_t size;
    int64_t changed;
    GList age; /* in `by_age`, if its data is set */
};

struct PfNodes {
    size_t limit;
    uid_t uid;
    gid_t gid;
    PfNode *root;
    PfShares *made; /* the nodes in `known` that were made for members of the group */

    pthread_mutex_t lock; /* guards all below, and each node from `name` on */
    pthread_cond_t crowded;
    GHashTable *named; /* the node that each (parent, name) leads to */
    GHashTable *known; /* all that the kernel holds, by id */
    GQueue by_age;     /* the most recently used first */
    uint64_t next_id;
    bool stopping;
};

static guint hash_node(const void *data)
{
    const PfNode *node = data;
    return g_str_hash(node->name) * 31 + (guint)(GPOINTER_TO_SIZE(node->parent) >> 4);
}

static gboolean equal_nodes(const void *a, const void *b)
{
    const PfNode *x = a;
    const PfNode *y = b;
    return x->parent == y->parent && g_str_equal(x->name, y->name);
}

static PfNode *find(PfNodes *nodes, PfNode *parent, const char *name)
{
    return g_hash_table_lookup(nodes->named, &(PfNode){.parent = parent, .name = (char *)name});
}

static void unqueue(PfNodes *nodes, PfNode *node)
{
    if (node->age.data)
        g_queue_unlink(&nodes->by_age, &node->age);
    node->age.data = NULL;
}

static void detach(PfNodes *nodes, PfNode *node)
{
    if (node && g_hash_table_lookup(nodes->named, node) == node)
        g_hash_table_remove(nodes->named, node);
    if (node)
        unqueue(nodes, node);
}

static void node_clear(void *data)
{
    PfNode *node = data;
    pf_unref(node->parent);
    g_free(node->name);
}

static void nodes_clear(void *data)
{
    PfNodes *nodes = data;
    g_hash_table_unref(nodes->named);
    g_hash_table_unref(nodes->known);
    pf_unref(nodes->root);
    pf_unref(nodes->made);
}

PfNodes *pf_nodes_new(size_t limit, gid_t group)
{
    PfNodes *nodes = pf_new(PfNodes, nodes_clear);
    *nodes = (PfNodes){limit, geteuid(), group, .root = pf_new(PfNode, node_clear)};
    *nodes->root =
        (PfNode){PF_ROOT_ID, .name = g_strdup(""), .number = PF_ROOT_ID, .changed = pf_wall_time()};
    nodes->named = g_hash_table_new(hash_node, equal_nodes);
    nodes->known = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, pf_unref);
    nodes->next_id = pf_first_id();
    /* A share is an eighth. Eviction keeps a member well below it, unless nodes are held open. */
    nodes->made = pf_shares_new(limit * 2 * 8);
    return nodes;
}

bool pf_nodes_wait_until_crowded(PfNodes *nodes)
{
    PF_LOCK(&nodes->lock);
    while (!nodes->stopping && nodes->by_age.length <= nodes->limit)
        pthread_cond_wait(&nodes->crowded, &nodes->lock);
    return !nodes->stopping;
}

void pf_nodes_stop(PfNodes *nodes)
{
    PF_LOCK(&nodes->lock);
    nodes->stopping = true;
    pthread_cond_signal(&nodes->crowded);
}

char *pf_nodes_evict(PfNodes *nodes, uint64_t *parent)
{
    PF_LOCK(&nodes->lock);
    if (nodes->by_age.length <= nodes->limit)
        return NULL;
    PfNode *node = g_queue_peek_tail(&nodes->by_age);
    unqueue(nodes, node);
    *parent = node->parent->id;
    return g_strdup(node->name);
}

PfNode *pf_node_get(PfNodes *nodes, uint64_t id, PfPlace *place, char name[PF_FILE_NAME_MAX + 1])
{
    PF_LOCK(&nodes->lock);
    PfNode *node = id == PF_ROOT_ID ? nodes->root : g_hash_table_lookup(nodes->known, &id);
    if (!node)
        return NULL;
    g_strlcpy(name, node->name, PF_FILE_NAME_MAX + 1);
    *place = (PfPlace){.kind = node->kind, node->agent, node->session, name};
    return pf_ref(node);
}

uint64_t pf_node_id(const PfNode *node)
{
    return node->id;
}

uint64_t pf_node_child_number(const PfNode *parent, const char *name)
{
    uint64_t hash = pf_quick_hash(parent->number * 0x9e3779b97f4a7c15, name, strlen(name));
    return hash % ((UINT64_C(1) << 53) - 2) + 2; /* exact in JavaScript */
}

static PfNode *add(PfNodes *nodes, PfNode *parent, const PfPlace *place, GError **error)
{
    if (!pf_is_owner(place->uid) && !pf_shares_take(nodes->made, place->uid, 1))
        return pf_fail_null(error, PF_ERROR_FULL, "names in use are at this user's limit of %zu%s",
                            pf_shares_limit(nodes->made, place->uid), pf_group_note(place->uid));
    PfNode *node = pf_new(PfNode, node_clear);
    node->maker = place->uid;
    node->parent = pf_ref(parent);
    node->name = g_strdup(place->name);
    node->kind = place->kind;
    node->agent = place->kind == PF_KIND_AGENT ? node->name : parent->agent;
    node->session = place->kind == PF_KIND_SESSION ? node->name : parent->session;
    node->number = pf_node_child_number(parent, place->name);
    node->changed = nodes->root->changed;
    node->id = nodes->next_id++;
    g_hash_table_insert(nodes->known, &node->id, node);
    g_hash_table_add(nodes->named, node);
    return node;
}

/* The kernel does not ask again about folders, so using a file counts as using them too. */
static void touch(PfNodes *nodes, PfNode *node)
{
    for (; node != nodes->root; node = node->parent) {
        unqueue(nodes, node);
        if (!node->lookups)
            continue;
        node->age.data = node;
        g_queue_push_head_link(&nodes->by_age, &node->age);
    }
    if (nodes->by_age.length > nodes->limit + nodes->limit / 50)
        pthread_cond_signal(&nodes->crowded);
}

static void fill_stat(const PfNodes *nodes, const PfNode *node, struct stat *st)
{
    struct timespec time = {node->changed / PF_SECOND, node->changed % PF_SECOND * 1000};
    *st = (struct stat){
        .st_ino = node->number,
        .st_mode = pf_kinds[node->kind].mode,
        .st_nlink = 1,
        .st_uid = nodes->uid,
        .st_gid = nodes->gid,
        .st_size = (off_t)node->size,
        .st_blocks = (blkcnt_t)(node->size + 511) / 512,
        .st_atim = time,
        .st_mtim = time,
        .st_ctim = time,
    };
}

/*
 * Whether a new version may reuse this node. A writable file bypasses the page cache, so it needs a
 * new node only where a reader may rely on the old one's size.
 */
static bool can_change(const PfNode *node)
{
    const PfKindInfo *kind = &pf_kinds[node->kind];
    return kind->one_node || node->writers || (kind->open && !node->opened);
}

static void set_version(PfNode *node, const PfVersion *version)
{
    node->digest = version->digest;
    node->size = version->size;
    node->changed = version->changed ? version->changed : node->changed;
}

PfNode *pf_node_look_up(PfNodes *nodes, PfNode *parent, const PfPlace *place,
                        const PfVersion *version, struct stat *st, GError **error)
{
    PF_LOCK(&nodes->lock);
    PfNode *node = find(nodes, parent, place->name);
    bool changed = node && version && !g_str_equal(node->digest.hex, version->digest.hex);
    if (node && (node->kind != place->kind || (changed && !can_change(node)))) {
        detach(nodes, node);
        node = NULL;
    }
    if (!node && !(node = add(nodes, parent, place, error)))
        return NULL;
    if (changed)
        node->changed = pf_wall_time();
    if (version)
        set_version(node, version);
    node->lookups++;
    touch(nodes, node);
    fill_stat(nodes, node, st);
    return node;
}

void pf_node_forget(PfNodes *nodes, uint64_t id, uint64_t lookups)
{
    PF_LOCK(&nodes->lock);
    PfNode *node = g_hash_table_lookup(nodes->known, &id);
    if (!node || (node->lookups -= MIN(lookups, node->lookups)))
        return;
    detach(nodes, node);
    if (!pf_is_owner(node->maker))
        pf_shares_give_back(nodes->made, node->maker, 1);
    g_hash_table_remove(nodes->known, &id);
}

bool pf_node_stat(PfNodes *nodes, PfNode *node, struct stat *st)
{
    PF_LOCK(&nodes->lock);
    fill_stat(nodes, node, st);
    return node->writers;
}

bool pf_node_is_version(PfNodes *nodes, PfNode *node, const PfVersion *version)
{
    PF_LOCK(&nodes->lock);
    return g_str_equal(node->digest.hex, version->digest.hex);
}

bool pf_node_first_open(PfNode *node)
{
    return !atomic_exchange(&node->opened, true);
}

void pf_node_count_writer(PfNodes *nodes, PfNode *node, int change)
{
    PF_LOCK(&nodes->lock);
    node->writers += change;
}

bool pf_node_has_writer(PfNodes *nodes, PfNode *parent, const char *name)
{
    PF_LOCK(&nodes->lock);
    const PfNode *node = find(nodes, parent, name);
    return node && node->writers;
}

void pf_node_set_size(PfNodes *nodes, PfNode *node, size_t size)
{
    PF_LOCK(&nodes->lock);
    node->size = size;
}

void pf_node_unlink(PfNodes *nodes, PfNode *parent, const char *name)
{
    PF_LOCK(&nodes->lock);
    detach(nodes, find(nodes, parent, name));
}

void pf_node_rename(PfNodes *nodes, PfNode *parent, const char *from, const PfPlace *to)
{
    PF_LOCK(&nodes->lock);
    PfNode *node = find(nodes, parent, from);
    detach(nodes, find(nodes, parent, to->name));
    detach(nodes, node);
    if (!node)
        return;
    pf_set(&node->name, g_strdup(to->name), g_free);
    node->kind = to->kind;
    node->number = pf_node_child_number(parent, to->name);
    g_hash_table_add(nodes->named, node);
}
