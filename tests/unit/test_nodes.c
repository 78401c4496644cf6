/* The mount's tables of nodes, ids and lookups, with no FUSE. */
#include "fs/lookups.h"
#include "fs/nodes.h"
#include "fs/pins.h"
#include "unit.h"

#define LIMIT 4
#define MEMBER 64001

typedef struct {
    PfNodes *nodes;
    PfNode *root;
    uid_t uid;      /* who asks */
    struct stat st; /* from the latest lookup */
} Table;

static PfNode *get(Table *table, uint64_t id)
{
    PfPlace place;
    char name[PF_FILE_NAME_MAX + 1];
    return pf_node_get(table->nodes, id, &place, name);
}

static bool is_known(Table *table, uint64_t id)
{
    pf_auto(PfNode) node = get(table, id);
    return node;
}

static int make_table(void **state)
{
    Table *table = *state = g_new0(Table, 1);
    table->nodes = pf_nodes_new(LIMIT, 0, NULL);
    table->root = get(table, PF_ROOT_ID);
    return 0;
}

static int free_table(void **state)
{
    Table *table = *state;
    pf_unref(table->root);
    pf_unref(table->nodes);
    g_free(table);
    return 0;
}

/* A prompt with `text` or, with none, an agent's folder. Returns 0 for a refusal. */
static uint64_t look_up(Table *table, uint64_t parent, const char *name, const char *text)
{
    PfPlace place = {
        .uid = table->uid, .kind = text ? PF_KIND_PROMPT : PF_KIND_AGENT, .name = name};
    pf_auto(PfVersion) version = text ? pf_version_new(text_of(text)) : NULL;
    pf_auto(PfNode) folder = get(table, parent);
    return pf_node_look_up(table->nodes, folder, &place, version, &table->st, NULL);
}

static uint64_t look_up_numbered(Table *table, int number)
{
    g_autofree char *name = g_strdup_printf("agent%d", number);
    return look_up(table, PF_ROOT_ID, name, NULL);
}

static void new_bytes_get_a_new_node_and_time_but_the_same_inode_number(void **state)
{
    Table *table = *state;
    uint64_t old = look_up(table, PF_ROOT_ID, "file", "one");
    struct stat first = table->st;
    pf_sleep(5 * PF_SECOND);
    assert_int_equal(look_up(table, PF_ROOT_ID, "file", "one"), old);
    assert_int_equal(table->st.st_mtime, first.st_mtime);

    assert_int_not_equal(look_up(table, PF_ROOT_ID, "file", "three"), old);
    assert_int_equal(table->st.st_mtime, first.st_mtime + 5);
    assert_int_equal(table->st.st_ino, first.st_ino);
    pf_auto(PfNode) node = get(table, old);
    pf_node_stat(table->nodes, node, &table->st);
    assert_int_equal(table->st.st_size, strlen("one"));
}

static void a_forgotten_id_stays_unknown(void **state)
{
    Table *table = *state;
    uint64_t ada = look_up(table, PF_ROOT_ID, "ada", NULL);
    look_up(table, PF_ROOT_ID, "ada", NULL);
    pf_node_forget(table->nodes, ada, 1);
    assert_true(is_known(table, ada));
    pf_node_forget(table->nodes, ada, 100);

    uint64_t bob = look_up(table, PF_ROOT_ID, "bob", NULL);
    assert_int_not_equal(bob, ada);
    const uint64_t unknown[] = {ada, 0, 2, bob + 1, UINT64_MAX, (uintptr_t)table->root};
    for (size_t i = 0; i < G_N_ELEMENTS(unknown); i++) {
        assert_false(is_known(table, unknown[i]));
        pf_node_forget(table->nodes, unknown[i], 1);
    }
    assert_true(is_known(table, bob));
}

static void the_least_recently_used_name_is_evicted_first(void **state)
{
    Table *table = *state;
    uint64_t parent = 0;
    uint64_t first = look_up_numbered(table, 0);
    for (int i = 1; i < LIMIT; i++)
        look_up_numbered(table, i);
    assert_null(pf_nodes_evict(table->nodes, &parent));

    look_up(table, first, "SYSTEM.md", "Using a file uses its folder.");
    assert_true(pf_nodes_wait_until_crowded(table->nodes));
    g_autofree char *name = pf_nodes_evict(table->nodes, &parent);
    assert_string_equal(name, "agent1");
    assert_int_equal(parent, PF_ROOT_ID);
    assert_null(pf_nodes_evict(table->nodes, &parent));
}

static void a_member_who_holds_on_to_nodes_is_refused_alone(void **state)
{
    Table *table = *state;
    uint64_t last = 0;
    table->uid = MEMBER;
    for (int i = 0; i < 2 * LIMIT; i++)
        assert_true(last = look_up_numbered(table, i));
    assert_false(look_up_numbered(table, 100));
    assert_true(look_up_numbered(table, 0));
    pf_node_forget(table->nodes, last, 1);
    assert_true(look_up_numbered(table, 100));

    table->uid = MEMBER + 1;
    assert_true(look_up_numbered(table, 101));
    table->uid = 0;
    assert_true(look_up_numbered(table, 102));
}

static void every_id_finds_its_own_node_or_nothing(void **state)
{
    Table *table = *state;
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    uint64_t ids[500];
    bool forgotten[G_N_ELEMENTS(ids)] = {0};
    for (int count = 0; count < (int)G_N_ELEMENTS(ids); count++) {
        ids[count] = look_up_numbered(table, count);
        int any = g_rand_int_range(rand, 0, count + 1);
        pf_node_forget(table->nodes, ids[any], 1);
        forgotten[any] = true;
        for (int i = 0; i <= count; i++) {
            pf_auto(PfNode) node = get(table, ids[i]);
            assert_int_equal(node ? pf_node_id(node) : 0, forgotten[i] ? 0 : ids[i]);
        }
    }
}

static void a_lookup_serves_one_open_by_the_same_thread_for_two_seconds(void **state)
{
    pf_auto(PfPins) pins = pf_pins_new();
    pf_auto(PfVersion) version = pf_version_new(text_of("text"));
    pf_auto(PfLookups) lookups = pf_lookups_new();
    PfPlace place = {&(PfFs){.pins = pins}, MEMBER, .pid = 7};
    pf_lookups_remember(lookups, &place, 42, version);
    pf_sleep(2 * PF_SECOND);
    assert_null(pf_lookups_take(lookups, &(PfPlace){place.fs, MEMBER, .pid = 8}, 42));
    assert_null(pf_lookups_take(lookups, &(PfPlace){place.fs, MEMBER + 1, .pid = 7}, 42));
    assert_null(pf_lookups_take(lookups, &place, 43));
    pf_auto(PfVersion) taken = pf_lookups_take(lookups, &place, 42);
    assert_ptr_equal(taken, version);
    assert_null(pf_lookups_take(lookups, &place, 42));

    pf_auto(PfVersion) unused = pf_version_new(text_of("only for a stat"));
    pf_lookups_remember(lookups, &place, 42, unused);
    pf_sleep(2 * PF_SECOND + 1);
    assert_null(pf_lookups_take(lookups, &place, 42));
    pf_lookups_sweep(lookups);
    assert_false(pf_is_shared(unused));
}

#define table_test(test) cmocka_unit_test_setup_teardown(test, make_table, free_table)

int main(void)
{
    const struct CMUnitTest tests[] = {
        table_test(new_bytes_get_a_new_node_and_time_but_the_same_inode_number),
        table_test(a_forgotten_id_stays_unknown),
        table_test(the_least_recently_used_name_is_evicted_first),
        table_test(a_member_who_holds_on_to_nodes_is_refused_alone),
        table_test(every_id_finds_its_own_node_or_nothing),
        cmocka_unit_test(a_lookup_serves_one_open_by_the_same_thread_for_two_seconds),
    };
    pf_clock_freeze();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
