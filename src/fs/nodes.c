#include "fs/nodes.h"

#include <sys/stat.h>

/* The kernel forgets names only when memory runs short, so past this many we ask it to. */
#define MAX_NODES 50000

struct PfNode {
    PfNode *parent;
    const char *agent; /* names of this node or of folders above it, which are never renamed */
    const char *session;
    atomic_bool opened;

    char *name;
    PfKind kind;
    uint64_t number;
    uint64_t lookups; /* while there are any, the kernel holds one reference */
    int writers;
    PfDigest digest;
    size_t size;
    int64_t changed;
    GList age; /* in `by_age`, if its data is set */
};

struct PfNodes {
    PfFs *fs;
    PfNode *root;
    pthread_t evictor;

    pthread_mutex_t lock; /* guards all below, and each node from `name` on */
    pthread_cond_t crowded;
    GHashTable *named; /* the node that each (parent, name) leads to */
    GHashTable *known; /* all that the kernel holds */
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
    return g_hash_table_lookup(nodes->named, &(PfNode){.parent = parent, .name = (char *)name});
}

static fuse_ino_t id_of(const PfNodes *nodes, const PfNode *node)
{
    return node == nodes->root ? FUSE_ROOT_ID : (fuse_ino_t)node;
}

PfNode *pf_node_from_id(PfNodes *nodes, fuse_ino_t id)
{
    return id == FUSE_ROOT_ID ? nodes->root : GSIZE_TO_POINTER(id);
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

/* The kernel takes a folder's lock for this, so it runs on no thread that answers requests. */
static void *evict(void *data)
{
    PfNodes *nodes = data;
    PF_LOCK(&nodes->lock);
    while (!nodes->stopping) {
        if (nodes->by_age.length <= MAX_NODES) {
            pthread_cond_wait(&nodes->crowded, &nodes->lock);
            continue;
        }
        PfNode *node = g_queue_peek_tail(&nodes->by_age);
        pf_auto(PfNode) parent = pf_ref(node->parent);
        g_autofree char *name = g_strdup(node->name);
        unqueue(nodes, node);
        pthread_mutex_unlock(&nodes->lock);
        fuse_lowlevel_notify_inval_entry(nodes->fs->session, id_of(nodes, parent), name,
                                         strlen(name));
        pthread_mutex_lock(&nodes->lock);
    }
    return NULL;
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
}

PfNodes *pf_nodes_new(PfFs *fs)
{
    PfNodes *nodes = pf_new(PfNodes, nodes_clear);
    nodes->fs = fs;
    nodes->named = g_hash_table_new(hash_node, equal_nodes);
    nodes->known = g_hash_table_new_full(NULL, NULL, pf_unref, NULL);
    nodes->root = pf_new(PfNode, node_clear);
    *nodes->root = (PfNode){.name = g_strdup(""), .number = FUSE_ROOT_ID, .changed = fs->started};
    pthread_create(&nodes->evictor, NULL, evict, nodes);
    return nodes;
}

void pf_nodes_stop(PfNodes *nodes)
{
    {
        PF_LOCK(&nodes->lock);
        nodes->stopping = true;
        pthread_cond_signal(&nodes->crowded);
    }
    pthread_join(nodes->evictor, NULL);
}

PfPlace pf_node_place(PfNodes *nodes, PfNode *node, char name[PF_FILE_NAME_MAX + 1])
{
    PF_LOCK(&nodes->lock);
    g_strlcpy(name, node->name, PF_FILE_NAME_MAX + 1);
    return (PfPlace){nodes->fs, .kind = node->kind, node->agent, node->session, name};
}

uint64_t pf_node_child_number(const PfNode *parent, const char *name)
{
    uint64_t hash = pf_quick_hash(parent->number * 0x9e3779b97f4a7c15, name, strlen(name));
    return hash % ((UINT64_C(1) << 53) - 2) + 2; /* exact in JavaScript */
}

static PfNode *add(PfNodes *nodes, PfNode *parent, const PfPlace *place)
{
    PfNode *node = pf_new(PfNode, node_clear);
    node->parent = pf_ref(parent);
    node->name = g_strdup(place->name);
    node->kind = place->kind;
    node->agent = place->kind == PF_KIND_AGENT ? node->name : parent->agent;
    node->session = place->kind == PF_KIND_SESSION ? node->name : parent->session;
    node->number = pf_node_child_number(parent, place->name);
    node->changed = nodes->fs->started;
    g_hash_table_add(nodes->known, node);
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
    if (nodes->by_age.length > MAX_NODES + MAX_NODES / 50)
        pthread_cond_signal(&nodes->crowded);
}

static void fill_stat(const PfNodes *nodes, const PfNode *node, struct stat *st)
{
    struct timespec time = {node->changed / PF_SECOND, node->changed % PF_SECOND * 1000};
    *st = (struct stat){
        .st_ino = node->number,
        .st_mode = pf_kinds[node->kind].mode,
        .st_nlink = 1,
        .st_uid = nodes->fs->uid,
        .st_gid = nodes->fs->gid,
        .st_size = (off_t)node->size,
        .st_blocks = (blkcnt_t)(node->size + 511) / 512,
        .st_atim = time,
        .st_mtim = time,
        .st_ctim = time,
    };
}

/* A writable file is not in the page cache, so it needs a new node only to keep a reader's size. */
static bool can_change(const PfNode *node)
{
    const PfKindInfo *kind = &pf_kinds[node->kind];
    return kind->steady || node->writers || (kind->open && !node->opened);
}

static void set_version(PfNode *node, const PfVersion *version)
{
    node->digest = version->digest;
    node->size = version->text->len;
    node->changed = version->changed ? version->changed : node->changed;
}

PfNode *pf_node_look_up(PfNodes *nodes, PfNode *parent, const PfPlace *place,
                        const PfVersion *version, struct fuse_entry_param *entry)
{
    PF_LOCK(&nodes->lock);
    PfNode *node = find(nodes, parent, place->name);
    bool changed = node && version && !g_str_equal(node->digest.hex, version->digest.hex);
    if (node && (node->kind != place->kind || (changed && !can_change(node)))) {
        detach(nodes, node);
        node = NULL;
    }
    if (!node) {
        node = add(nodes, parent, place);
        g_hash_table_add(nodes->named, node);
    }
    if (changed)
        node->changed = pf_wall_time();
    if (version)
        set_version(node, version);
    node->lookups++;
    touch(nodes, node);

    /* A folder is always there. A file is asked about on every use, which keeps it fresh. */
    *entry = (struct fuse_entry_param){.ino = id_of(nodes, node),
                                       .attr_timeout = PF_FOREVER,
                                       .entry_timeout = version ? 0 : PF_FOREVER};
    fill_stat(nodes, node, &entry->attr);
    return node;
}

void pf_node_forget(PfNodes *nodes, PfNode *node, uint64_t lookups)
{
    PF_LOCK(&nodes->lock);
    if (node == nodes->root || (node->lookups -= lookups))
        return;
    detach(nodes, node);
    g_hash_table_remove(nodes->known, node);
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
