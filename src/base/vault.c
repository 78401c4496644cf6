#include "base/vault.h"

#include <sys/mman.h>
#include <unistd.h>

/*
 * The file is a row of chunks, each mapped by itself and cut into cells of one size. A chunk's
 * first header says which size that is.
 */
#define LEAST_CHUNK ((size_t)256 * 1024)
#define LEAST_CELL ((size_t)64)
#define CLASSES 128

typedef struct {
    _Atomic uint32_t kind;
    uint32_t class; /* 1 and up; 0 for a cell on the heap */
    uint64_t key;
    uint64_t age; /* higher for a later commit */
    uint64_t size;
} Header;

typedef struct {
    char *start;
    size_t size;
} Chunk;

struct PfVault {
    int fd;
    _Atomic uint64_t commits;

    pthread_mutex_t lock; /* guards all below */
    off_t end;
    GArray *chunks;
    GPtrArray *free[CLASSES];             /* of Header, the most recently used last */
    guint trimmed[CLASSES];               /* how many at the start of each hold no memory */
    GHashTable *unclaimed[PF_CELL_KINDS]; /* of Header, by key */
};

/* Four sizes for each doubling, so that at most a fifth of a cell is wasted. */
static size_t room_of(uint32_t class)
{
    return (LEAST_CELL << (class / 4)) / 4 * (4 + class % 4);
}

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

static size_t chunk_size(uint32_t class)
{
    return (MAX(room_of(class), LEAST_CHUNK) + page_size() - 1) / page_size() * page_size();
}

static Header *header_of(const void *cell)
{
    return (Header *)cell - 1;
}

static void release(PfVault *vault, Header *header)
{
    header->kind = PF_CELL_FREE;
    g_ptr_array_add(vault->free[header->class], header);
}

/* Of two cells with one key, the daemon was about to remove the older. */
static void take_in(PfVault *vault, Header *header)
{
    GHashTable *unclaimed = vault->unclaimed[header->kind];
    Header *rival = g_hash_table_lookup(unclaimed, &header->key);
    vault->commits = MAX(vault->commits, header->age);
    if (rival && rival->age > header->age) {
        release(vault, header);
        return;
    }
    g_hash_table_replace(unclaimed, &header->key, header);
    if (rival)
        release(vault, rival);
}

/* Maps the chunk at the end of what is mapped so far. Only in one that `was_used` can cells be. */
static bool map_chunk(PfVault *vault, uint32_t class, bool was_used)
{
    Chunk chunk = {.size = chunk_size(class)};
    chunk.start = mmap(NULL, chunk.size, PROT_READ | PROT_WRITE, MAP_SHARED, vault->fd, vault->end);
    if (chunk.start == MAP_FAILED)
        return false;
    ((Header *)chunk.start)->class = class;
    g_array_append_val(vault->chunks, chunk);
    vault->end += (off_t)chunk.size;

    /* Cells are first used in order. Even to read one that never was would give it memory. */
    size_t room = room_of(class);
    size_t count = chunk.size / room;
    size_t used = 0;
    while (was_used && used < count && ((Header *)(chunk.start + used * room))->class == class)
        used++;
    for (size_t i = count; i > 0; i--) {
        Header *header = (Header *)(chunk.start + (i - 1) * room);
        bool is_whole = i <= used && header->kind && header->kind < PF_CELL_KINDS &&
                        header->size <= room - sizeof *header;
        if (is_whole)
            take_in(vault, header);
        else
            g_ptr_array_add(vault->free[class], header);
    }
    return true;
}

static void vault_clear(void *data)
{
    PfVault *vault = data;
    for (guint i = 0; i < vault->chunks->len; i++)
        munmap(g_array_index(vault->chunks, Chunk, i).start,
               g_array_index(vault->chunks, Chunk, i).size);
    g_array_unref(vault->chunks);
    for (size_t i = 0; i < CLASSES; i++)
        g_ptr_array_unref(vault->free[i]);
    for (size_t i = 0; i < PF_CELL_KINDS; i++)
        g_hash_table_unref(vault->unclaimed[i]);
}

PfVault *pf_vault_open(int fd)
{
    PfVault *vault = pf_new(PfVault, vault_clear);
    vault->fd = fd;
    vault->chunks = g_array_new(false, false, sizeof(Chunk));
    for (size_t i = 0; i < CLASSES; i++)
        vault->free[i] = g_ptr_array_new();
    for (size_t i = 0; i < PF_CELL_KINDS; i++)
        vault->unclaimed[i] = g_hash_table_new(g_int64_hash, g_int64_equal);

    off_t size = lseek(fd, 0, SEEK_END);
    for (Header first; pread(fd, &first, sizeof first, vault->end) == sizeof first;)
        if (!first.class || first.class >= CLASSES ||
            (off_t)chunk_size(first.class) > size - vault->end ||
            !map_chunk(vault, first.class, true))
            break;
    /* What follows is a chunk that was still being added. */
    if (ftruncate(fd, vault->end) < 0)
        vault->fd = -1;
    return vault;
}

static int compare_ages(const void *a, const void *b)
{
    return header_of(*(void *const *)a)->age > header_of(*(void *const *)b)->age ? 1 : -1;
}

GPtrArray *pf_vault_claim_all(PfVault *vault, PfCellKind kind)
{
    GPtrArray *cells = g_ptr_array_new();
    if (!vault)
        return cells;
    GHashTableIter iter;
    PF_LOCK(&vault->lock);
    g_hash_table_iter_init(&iter, vault->unclaimed[kind]);
    for (Header *header; g_hash_table_iter_next(&iter, NULL, (void **)&header);)
        g_ptr_array_add(cells, header + 1);
    g_hash_table_remove_all(vault->unclaimed[kind]);
    g_ptr_array_sort(cells, compare_ages);
    return cells;
}

void *pf_vault_claim(PfVault *vault, PfCellKind kind, uint64_t key)
{
    Header *header = NULL;
    PF_LOCK(&vault->lock);
    g_hash_table_steal_extended(vault->unclaimed[kind], &key, NULL, (void **)&header);
    return header ? header + 1 : NULL;
}

void pf_vault_remove_unclaimed(PfVault *vault)
{
    for (PfCellKind kind = 0; kind < PF_CELL_KINDS; kind++) {
        g_autoptr(GPtrArray) cells = pf_vault_claim_all(vault, kind);
        PF_EACH (void, cell, cells)
            pf_cell_remove(vault, cell);
    }
}

static Header *take_free(PfVault *vault, uint32_t class)
{
    GPtrArray *cells = vault->free[class];
    PF_LOCK(&vault->lock);
    if (!cells->len && (ftruncate(vault->fd, vault->end + (off_t)chunk_size(class)) < 0 ||
                        !map_chunk(vault, class, false)))
        return NULL;
    vault->trimmed[class] = MIN(vault->trimmed[class], cells->len - 1);
    Header *header = g_ptr_array_steal_index_fast(cells, cells->len - 1);
    header->class = class;
    return header;
}

void *pf_cell_new(PfVault *vault, size_t size)
{
    size_t needed = sizeof(Header) + size + 1;
    uint32_t class = MAX(4 * (g_bit_storage(needed / LEAST_CELL) - 1), 1);
    while (room_of(class) < needed)
        class ++;
    Header *header = vault ? take_free(vault, class) : NULL;
    if (!header)
        *(header = g_malloc(needed)) = (Header){0};
    header->size = size;
    return header + 1;
}

void pf_cell_commit(PfVault *vault, void *cell, PfCellKind kind, uint64_t key)
{
    Header *header = header_of(cell);
    header->key = key;
    header->age = vault ? ++vault->commits : 0;
    header->kind = kind;
}

void *pf_cell_from(PfVault *vault, PfCellKind kind, uint64_t key, const void *bytes, size_t size)
{
    char *cell = pf_cell_new(vault, size);
    *(char *)mempcpy(cell, bytes, size) = '\0';
    pf_cell_commit(vault, cell, kind, key);
    return cell;
}

void pf_cell_remove(PfVault *vault, void *cell)
{
    if (!cell || !header_of(cell)->class) {
        g_free(cell ? header_of(cell) : NULL);
        return;
    }
    PF_LOCK(&vault->lock);
    release(vault, header_of(cell));
}

size_t pf_cell_size(const void *cell)
{
    return header_of(cell)->size;
}

uint64_t pf_cell_key(const void *cell)
{
    return header_of(cell)->key;
}

uint64_t pf_vault_new_key(void)
{
    static _Atomic uint64_t last;
    if (!last)
        atomic_compare_exchange_strong(&last, &(uint64_t){0},
                                       (uint64_t)g_random_int_range(1, INT32_MAX) << 32);
    return ++last;
}

void pf_vault_trim(PfVault *vault)
{
    PF_LOCK(&vault->lock);
    for (uint32_t class = 1; class < CLASSES; class ++) {
        const GPtrArray *cells = vault->free[class];
        for (; vault->trimmed[class] < cells->len; vault->trimmed[class]++) {
            /* The page with the header stays, since a chunk's first says what the chunk is. */
            uintptr_t start = (uintptr_t)cells->pdata[vault->trimmed[class]];
            uintptr_t from = (start + sizeof(Header)) / page_size() * page_size() + page_size();
            uintptr_t to = (start + room_of(class)) / page_size() * page_size();
            if (from < to)
                madvise((void *)from, to - from, MADV_REMOVE);
        }
    }
}
