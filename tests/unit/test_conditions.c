/* Conditions: their syntax, and agreement with a simple model. */
#include "unit.h"

#include "rules/choice.h"

#define ROUNDS 20000
#define BASE_ROUTERS 2 /* the first of `routers`; the rest route on the turn */

static const char *const routers[] = {"role", "team", "model", "mention", NULL};
static const char *const key_pieces[] = {"a", "b", "é", " x", "\"", "\\", ":", " if ", "?", NULL};
static const char *const pattern_pieces[] = {"a", "b", "*", "*", "é", " x", "\"", "\\", "?", NULL};

static void paths_keep_their_spaces(void **state)
{
    static const struct {
        const char *text, *path;
        guint conditions;
        const char *fault;
    } cases[] = {
        {"what if.md", "what if.md"},
        {"a if b unless c.md", "a if b unless c.md"},
        {"note if x: y.md", "note if x: y.md"},
        {"if a:b", "if a:b"},
        {"a if b.md  if role:x\tUNLESS \"mention:ship it\"", "a if b.md", 2},
        {"a.md if mention:\"ship it\"", "a.md", 1},
        {"a.md if mention:ship it", "a.md", 1, "double quotes"},
        {"a.md if \"mention:ship it", "a.md", 0, "not closed"},
        {"a.md if role:x unless", "a.md", 1, "ROUTER:KEY"},
        {"a.md if role:x and role:y", "a.md", 1, "if or unless"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        pf_auto(PfEntry) entry = pf_entry_parse(cases[i].text);
        assert_string_equal(entry->path, cases[i].path);
        assert_int_equal(entry->conditions->len, cases[i].conditions);
        assert_int_equal(entry->fault != NULL, cases[i].fault != NULL);
        if (cases[i].fault)
            assert_contains(entry->fault, cases[i].fault);
    }
}

static char *random_key(GRand *rand, const char *const *pieces)
{
    g_autofree char *rest = random_text(rand, pieces, 2);
    return g_strconcat(pieces[g_rand_int_range(rand, 0, 3)], rest, NULL);
}

static bool model_fits(const char *pattern, const char *key)
{
    g_autofree char *escaped = g_regex_escape_string(pattern, -1);
    g_autofree char *wild = pf_substitute(escaped, "\\*", ".*");
    g_autofree char *whole = g_strconcat("^", wild, "$", NULL);
    return g_regex_match_simple(whole, key, 0, 0);
}

/* One entry with random conditions, and what the model says of it. */
typedef struct {
    char *text;
    bool holds;
    bool on_turn;
} Case;

static Case random_case(GRand *rand, PfRoute *const *routes)
{
    Case made = {.holds = true};
    GPtrArray *conditions[] = {pf_strings_new(), pf_strings_new()};
    for (int n = g_rand_int_range(rand, 0, 4); n > 0; n--) {
        int router = g_rand_int_range(rand, 0, 4);
        bool unless = g_rand_boolean(rand);
        bool fits = false;
        g_autofree char *pattern = random_key(rand, pattern_pieces);
        PF_EACH (PfMatch, match, routes[router]->matches)
            fits |= model_fits(pattern, match->key);
        pf_strings_add(conditions[unless], "%s:%s", routers[router], pattern);
        made.holds &= fits != unless;
        made.on_turn |= router >= BASE_ROUTERS;
    }
    made.text = pf_entry_format("my file.md", (char **)conditions[0]->pdata,
                                (char **)conditions[1]->pdata, NULL);
    g_ptr_array_unref(conditions[0]);
    g_ptr_array_unref(conditions[1]);
    return made;
}

static bool takes(PfKeys keys)
{
    g_autoptr(GArray) choices = pf_choose(&keys);
    assert_true(choices->len <= 1);
    const PfChoice *choice = (PfChoice *)choices->data;
    if (choices->len)
        assert_string_equal(choice->entry->path, "my file.md");
    return choices->len && choice->verdict == PF_TAKEN;
}

static void conditions_agree_with_a_simple_model(void **state)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    int taken_with_conditions = 0;
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GPtrArray) base = pf_routes_new();
        g_autoptr(GPtrArray) turn = pf_routes_new();
        PfRoute *routes[4];
        int holder = g_rand_int_range(rand, 0, 4); /* the router whose rule has the entry */
        for (int i = 0; i < 4; i++) {
            g_autoptr(GPtrArray) keys = pf_strings_new();
            for (int n = g_rand_int_range(rand, i == holder, 3); n > 0; n--)
                g_ptr_array_add(keys, random_key(rand, key_pieces));
            routes[i] = pf_route_new(routers[i], (char **)keys->pdata);
            g_ptr_array_add(i < BASE_ROUTERS ? base : turn, routes[i]);
        }
        Case expected = random_case(rand, routes);
        ((PfMatch *)routes[holder]->matches->pdata[0])->entries =
            pf_entries_parse((char *[]){expected.text, NULL});
        bool in_turn = expected.on_turn || holder >= BASE_ROUTERS;
        assert_int_equal(takes((PfKeys){base, NULL, routers + BASE_ROUTERS}),
                         expected.holds && !in_turn);
        assert_int_equal(takes((PfKeys){base, turn, routers + BASE_ROUTERS}),
                         expected.holds && in_turn);
        taken_with_conditions += expected.holds && strstr(expected.text, " if ");
        g_free(expected.text);
    }
    assert_true(taken_with_conditions > ROUNDS / 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_keep_their_spaces),
        cmocka_unit_test(conditions_agree_with_a_simple_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
