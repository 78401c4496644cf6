/* The vault against a simple model, across daemons that end at any point. */
#include "unit.h"

#include "base/vault.h"

#include <sys/mman.h>

#define KEYS 200

typedef struct {
    char *cell; /* in the vault that is open, or NULL */
    size_t size;
    char filling;
} Entry;

static char *filled_cell(PfVault *vault, size_t size, char filling)
{
    return memset(pf_cell_new(vault, size), filling, size);
}

/* Some steps stop half-way, as a daemon that is killed would. */
static void step(PfVault *vault, GRand *random, Entry *model, bool is_last)
{
    uint64_t key = (uint64_t)g_rand_int_range(random, 0, KEYS);
    Entry *old = &model[key];
    Entry next = {.size = (size_t)g_rand_int_range(random, 0, 1 << g_rand_int_range(random, 1, 19)),
                  .filling = (char)g_rand_int_range(random, 1, 127)};
    switch (g_rand_int_range(random, 0, 8)) {
    case 0:
        pf_cell_remove(vault, old->cell);
        *old = (Entry){0};
        break;
    case 1:
        filled_cell(vault, next.size, next.filling);
        break;
    case 2:
        pf_vault_trim(vault);
        break;
    default:
        next.cell = filled_cell(vault, next.size, next.filling);
        pf_cell_commit(vault, next.cell, PF_CELL_TEXT, key);
        pf_cell_remove(vault, is_last ? NULL : old->cell);
        *old = next;
    }
}

static void claim_and_compare(PfVault *vault, Entry *model)
{
    for (uint64_t key = 0; key < KEYS; key++) {
        char *cell = pf_vault_claim(vault, PF_CELL_TEXT, key);
        assert_int_equal(cell != NULL, model[key].cell != NULL);
        model[key].cell = cell;
        if (!cell)
            continue;
        g_autofree char *expected = g_strnfill(model[key].size, model[key].filling);
        assert_int_equal(pf_cell_size(cell), model[key].size);
        assert_int_equal(memcmp(cell, expected, model[key].size), 0);
    }
    g_autoptr(GPtrArray) others = pf_vault_claim_all(vault, PF_CELL_TEXT);
    assert_int_equal(others->len, 0);
}

static void the_next_daemon_finds_exactly_what_was_committed_last(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(15);
    pf_autofd int fd = memfd_create("vault", MFD_CLOEXEC);
    Entry model[KEYS] = {0};
    for (int daemon = 0; daemon < 100; daemon++) {
        pf_auto(PfVault) vault = pf_vault_open(fd);
        claim_and_compare(vault, model);
        for (int left = g_rand_int_range(random, 0, 200); left > 0; left--)
            step(vault, random, model, left == 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_next_daemon_finds_exactly_what_was_committed_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
