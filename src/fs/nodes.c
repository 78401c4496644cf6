#include "fs/nodes.h"

#include "fs/tree.h"

#include <unistd.h>

/* What the next daemon needs of a node: a cell of the vault, whose key is the node's id. */
typedef struct {
    uint64_t parent;
    uint64_t number;  /* st_ino */
    uint64_t lookups; /* that the kernel has yet to forget */
    uint64_t size;
    int64_t changed;
    uint32_t maker;
    uint16_t kind;
    bool is_named;   /* its name leads to it */
    PfDigest digest; /* for an agent's folder, see `told` in PfAudience */
    char name[];
} Facts;

struct PfNode {
    uint64_t id;
    PfVault *vault;
    PfNode *parent;
    const char *agent; /* names of this node or of folders above it, which are never renamed */
    const char *session;
    atomic_bool opened;

    Facts *facts;
    const char *name; /* that of `facts` */
    int writers;
    GList age; /* in `by_age`, if its data is set */
};

struct PfNodes {
    size_t limit;
    uid_t uid;
    gid_t gid;
    PfVault *vault;
    PfNode *root;
    PfShares *made; /* the nodes in `known` that were made for members of the group */
    _Atomic uint64_t agent_folders_made;

    pthread_mutex_t lock; /* guards all below, and each node from `facts` on */
    pthread_cond_t crowded;
    GHashTable *named; /* the node that each (parent, name) leads to */
    GHashTable *known; /* all that the kernel holds, by id */
    GQueue by_age;     /* the most recently used first */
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
    return g_hash_table_lookup(nodes->named, &(PfNode){.parent = parent, .name = name});
}

static void unqueue(PfNodes *nodes, PfNode *node)
{
    if (node->age.data)
        g_queue_unlink(&nodes->by_age, &node->age);
    node->age.data = NULL;
}

static void detach(PfNodes *nodes, PfNode *node)
{
    if (!node)
        return;
    if (node->facts->is_named)
        g_hash_table_remove(nodes->named, node);
    node->facts->is_named = false;
    unqueue(nodes, node);
}

static void node_clear(void *data)
{
    PfNode *node = data;
    pf_cell_remove(node->vault, node->facts);
    pf_unref(node->parent);
}

static Facts *facts_new(PfVault *vault, uint64_t id, Facts values, const char *name)
{
    Facts *facts = pf_cell_new(vault, sizeof *facts + strlen(name) + 1);
    *facts = values;
    g_stpcpy(facts->name, name);
    pf_cell_commit(vault, facts, PF_CELL_NODE, id);
    return facts;
}

static PfNode *node_new(PfVault *vault, PfNode *parent, Facts *facts)
{
    PfNode *node = pf_new(PfNode, node_clear);
    *node =
        (PfNode){pf_cell_key(facts), vault, pf_ref(parent), .facts = facts, .name = facts->name};
    node->agent = facts->kind == PF_KIND_AGENT ? facts->name : parent ? parent->agent : NULL;
    node->session = facts->kind == PF_KIND_SESSION ? facts->name : parent ? parent->session : NULL;
    return node;
}

static void attach(PfNodes *nodes, PfNode *node)
{
    detach(nodes, find(nodes, node->parent, node->name));
    node->facts->is_named = true;
    g_hash_table_add(nodes->named, node);
}

static void queue(PfNodes *nodes, PfNode *node)
{
    node->age.data = node;
    g_queue_push_head_link(&nodes->by_age, &node->age);
}

/* A folder is older than all that is in it, so it comes first. */
static void recover(PfNodes *nodes)
{
    g_autoptr(GPtrArray) cells = pf_vault_claim_all(nodes->vault, PF_CELL_NODE);
    g_autoptr(GHashTable) all = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, pf_unref);
    g_hash_table_insert(all, &nodes->root->id, pf_ref(nodes->root));
    PF_EACH (Facts, facts, cells) {
        PfNode *parent = g_hash_table_lookup(all, &facts->parent);
        if (!parent || facts->kind >= PF_KIND_NONE) {
            pf_cell_remove(nodes->vault, facts);
            continue;
        }
        PfNode *node = node_new(nodes->vault, parent, facts);
        node->opened = true;
        nodes->agent_folders_made += facts->kind == PF_KIND_AGENT;
        g_hash_table_insert(all, &node->id, node);
        if (!facts->lookups)
            continue;
        if (!pf_is_owner(facts->maker))
            pf_shares_take(nodes->made, facts->maker, 1);
        g_hash_table_insert(nodes->known, &node->id, pf_ref(node));
        if (facts->is_named) {
            attach(nodes, node);
            queue(nodes, node);
        }
    }
}

static void nodes_clear(void *data)
{
    PfNodes *nodes = data;
    g_hash_table_unref(nodes->named);
    g_hash_table_unref(nodes->known);
    pf_unref(nodes->root);
    pf_unref(nodes->made);
}

PfNodes *pf_nodes_new(size_t limit, gid_t group, PfVault *vault)
{
    PfNodes *nodes = pf_new(PfNodes, nodes_clear);
    Facts root = {.number = PF_ROOT_ID, .changed = pf_wall_time()};
    *nodes = (PfNodes){limit, geteuid(), group, vault,
                       node_new(NULL, NULL, facts_new(NULL, PF_ROOT_ID, root, ""))};
    nodes->named = g_hash_table_new(hash_node, equal_nodes);
    nodes->known = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, pf_unref);
    /* A share is an eighth. Eviction keeps a member well below it, unless nodes are held open. */
    nodes->made = pf_shares_new(limit * 2 * 8);
    recover(nodes);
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
    *place = (PfPlace){.kind = node->facts->kind, node->agent, node->session, name};
    return pf_ref(node);
}

uint64_t pf_node_id(const PfNode *node)
{
    return node->id;
}

uint64_t pf_node_child_number(const PfNode *parent, const char *name)
{
    uint64_t hash = pf_quick_hash(parent->facts->number * 0x9e3779b97f4a7c15, name, strlen(name));
    return hash % ((UINT64_C(1) << 53) - 2) + 2; /* exact in JavaScript */
}

static PfNode *add(PfNodes *nodes, PfNode *parent, const PfPlace *place, GError **error)
{
    if (!pf_is_owner(place->uid) && !pf_shares_take(nodes->made, place->uid, 1))
        return pf_fail_null(error, PF_ERROR_FULL, "names in use are at this user's limit of %zu%s",
                            pf_shares_limit(nodes->made, place->uid), pf_group_note(place->uid));
    Facts facts = {parent->id, pf_node_child_number(parent, place->name),
                   .changed = nodes->root->facts->changed, .maker = place->uid,
                   .kind = place->kind};
    PfNode *node = node_new(nodes->vault, parent,
                            facts_new(nodes->vault, pf_vault_new_key(), facts, place->name));
    g_hash_table_insert(nodes->known, &node->id, node);
    attach(nodes, node);
    nodes->agent_folders_made += place->kind == PF_KIND_AGENT;
    return node;
}

/* The kernel does not ask again about folders, so using a file counts as using them too. */
static void touch(PfNodes *nodes, PfNode *node)
{
    for (; node != nodes->root; node = node->parent) {
        unqueue(nodes, node);
        if (node->facts->lookups)
            queue(nodes, node);
    }
    if (nodes->by_age.length > nodes->limit + nodes->limit / 50)
        pthread_cond_signal(&nodes->crowded);
}

static void fill_stat(const PfNodes *nodes, const PfNode *node, struct stat *st)
{
    struct timespec time = {node->facts->changed / PF_SECOND,
                            node->facts->changed % PF_SECOND * 1000};
    *st = (struct stat){
        .st_ino = node->facts->number,
        .st_mode = pf_kinds[node->facts->kind].mode,
        .st_nlink = 1,
        .st_uid = nodes->uid,
        .st_gid = nodes->gid,
        .st_size = (off_t)node->facts->size,
        .st_blocks = (blkcnt_t)(node->facts->size + 511) / 512,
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
    const PfKindInfo *kind = &pf_kinds[node->facts->kind];
    return kind->one_node || node->writers || (kind->open && !node->opened);
}

static void set_version(PfNode *node, const PfVersion *version)
{
    /* The same bytes keep their time, though a new daemon may not know what that was. */
    if (version->changed && !g_str_equal(node->facts->digest.hex, version->digest.hex))
        node->facts->changed = version->changed;
    node->facts->digest = version->digest;
    node->facts->size = version->size;
}

uint64_t pf_node_look_up(PfNodes *nodes, PfNode *parent, const PfPlace *place,
                         const PfVersion *version, struct stat *st, GError **error)
{
    PF_LOCK(&nodes->lock);
    PfNode *node = find(nodes, parent, place->name);
    bool changed = node && version && !g_str_equal(node->facts->digest.hex, version->digest.hex);
    if (node && (node->facts->kind != place->kind || (changed && !can_change(node)))) {
        detach(nodes, node);
        node = NULL;
    }
    if (!node && !(node = add(nodes, parent, place, error)))
        return 0;
    if (changed)
        node->facts->changed = pf_wall_time();
    if (version)
        set_version(node, version);
    if (version && place->kind == PF_KIND_PROMPT && !*parent->facts->digest.hex)
        parent->facts->digest = version->digest;
    node->facts->lookups++;
    touch(nodes, node);
    fill_stat(nodes, node, st);
    return node->id;
}

void pf_node_forget(PfNodes *nodes, uint64_t id, uint64_t lookups)
{
    PF_LOCK(&nodes->lock);
    PfNode *node = g_hash_table_lookup(nodes->known, &id);
    if (!node || (node->facts->lookups -= MIN(lookups, node->facts->lookups)))
        return;
    detach(nodes, node);
    if (!pf_is_owner(node->facts->maker))
        pf_shares_give_back(nodes->made, node->facts->maker, 1);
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
    return g_str_equal(node->facts->digest.hex, version->digest.hex);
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
    node->facts->size = size;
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
    Facts *old = node->facts;
    Facts renamed = *old;
    renamed.kind = to->kind;
    renamed.number = pf_node_child_number(parent, to->name);
    node->facts = facts_new(nodes->vault, node->id, renamed, to->name);
    node->name = node->facts->name;
    pf_cell_remove(nodes->vault, old);
    attach(nodes, node);
}

static void audience_clear(void *data)
{
    PfAudience *audience = data;
    pf_unref(audience->folder);
    g_array_unref(audience->files);
}

GPtrArray *pf_nodes_audiences(PfNodes *nodes)
{
    GPtrArray *audiences = g_ptr_array_new_with_free_func(pf_unref);
    g_autoptr(GHashTable) by_folder = g_hash_table_new(NULL, NULL);
    PF_LOCK(&nodes->lock);
    GHashTableIter each;
    g_hash_table_iter_init(&each, nodes->known);
    for (PfNode *node; g_hash_table_iter_next(&each, NULL, (void **)&node);) {
        PfNode *folder = node->facts->kind == PF_KIND_PROMPT ? node->parent : node;
        if (folder->facts->kind != PF_KIND_AGENT)
            continue;
        PfAudience *audience = g_hash_table_lookup(by_folder, folder);
        if (!audience) {
            audience = pf_new(PfAudience, audience_clear);
            *audience =
                (PfAudience){pf_ref(folder), folder->agent,
                             g_array_new(false, false, sizeof node->id), folder->facts->digest};
            g_hash_table_insert(by_folder, folder, audience);
            g_ptr_array_add(audiences, audience);
        }
        if (node != folder)
            g_array_append_val(audience->files, node->id);
    }
    return audiences;
}

void pf_audience_set_told(PfNodes *nodes, const PfAudience *audience, const PfDigest *told)
{
    PF_LOCK(&nodes->lock);
    Facts *facts = audience->folder->facts;
    if (g_str_equal(facts->digest.hex, audience->told.hex)) /* or a first reader came in between */
        facts->digest = *told;
}

uint64_t pf_nodes_agent_folders_made(PfNodes *nodes)
{
    return nodes->agent_folders_made;
}

static uint64_t look_up_again(PfNodes *nodes, PfNode *node, struct stat *st)
{
    if (!node || node->facts->kind != PF_KIND_PROMPT)
        return 0;
    node->facts->lookups++;
    fill_stat(nodes, node, st);
    return node->id;
}

uint64_t pf_node_look_up_id(PfNodes *nodes, uint64_t id, struct stat *st)
{
    PF_LOCK(&nodes->lock);
    return look_up_again(nodes, g_hash_table_lookup(nodes->known, &id), st);
}

uint64_t pf_node_look_up_named(PfNodes *nodes, PfNode *parent, const char *name, struct stat *st)
{
    PF_LOCK(&nodes->lock);
    return look_up_again(nodes, find(nodes, parent, name), st);
}
