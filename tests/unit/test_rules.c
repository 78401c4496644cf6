#include "unit.h"

#include "base/json.h"
#include "rules/edit.h"

static const char *const pieces[] = {"a", "b", "\"", "\\", " ", "!", "é", ":", NULL};

static PfRules *change(const PfRules *rules, PfEdit edit)
{
    g_autoptr(GPtrArray) deltas = pf_edits_resolve(rules, &edit, 1, NULL);
    return deltas ? pf_rules_apply(rules, deltas) : pf_ref((PfRules *)rules);
}

/* Makes one random edit to both the set and a JSON object that models it. */
static PfRules *change_both(GRand *rand, const PfRules *rules, cJSON *model)
{
    g_autofree char *key = random_text(rand, pieces, 2);
    g_autofree char *name = g_strconcat("r:k", key, NULL);
    g_autofree char *stem = random_text(rand, pieces, 3);
    g_autofree char *path = g_strconcat(stem, ".md", NULL);
    PfEditKind kind = (PfEditKind)g_rand_int_range(rand, PF_EDIT_SET, PF_EDIT_REMOVE + 1);

    if (kind != PF_EDIT_APPEND)
        cJSON_DeleteItemFromObjectCaseSensitive(model, name);
    if (kind != PF_EDIT_REMOVE && !pf_json_get(model, name))
        cJSON_AddArrayToObject(model, name);
    if (kind != PF_EDIT_REMOVE)
        cJSON_AddItemToArray(pf_json_get(model, name), cJSON_CreateString(path));
    return change(rules, (PfEdit){.kind = kind, .name = name, .paths = (char *[]){path, NULL}});
}

static void a_spliced_set_equals_a_parsed_one(void **state)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    g_autoptr(cJSON) model = cJSON_CreateObject();
    pf_auto(PfRules) rules = pf_rules_empty();
    for (int round = 0; round < 1000; round++) {
        pf_set(&rules, change_both(rand, rules, model), pf_unref);
        pf_auto(PfText) json = pf_json_print(model, round % 2);
        pf_auto(PfRules) parsed = pf_rules_parse("model", json, NULL);
        pf_auto(PfRules) reread = pf_rules_parse("ours", pf_rules_text(rules), NULL);
        assert_string_equal(pf_rules_text(rules)->str, pf_rules_text(parsed)->str);
        assert_int_equal(pf_rules_fingerprint(rules), pf_rules_fingerprint(reread));
        for (const cJSON *rule = model->child; rule; rule = rule->next) {
            g_auto(GStrv) expected = pf_json_to_strv(rule);
            g_auto(GStrv) found = pf_rules_get(rules, rule->string);
            assert_true(pf_strv_equal(found, expected));
        }
    }
}

static void a_diff_leads_from_one_set_to_the_other(void **state)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    g_autoptr(cJSON) model = cJSON_CreateObject();
    pf_auto(PfRules) to = pf_rules_empty();
    for (int round = 0; round < 200; round++) {
        pf_auto(PfRules) from = pf_ref(to);
        for (int edits = round % 9; edits > 0; edits--)
            pf_set(&to, change_both(rand, to, model), pf_unref);
        g_autoptr(GPtrArray) deltas = pf_rules_diff(from, to);
        pf_auto(PfRules) reached = pf_rules_apply(from, deltas);
        assert_string_equal(pf_rules_text(reached)->str, pf_rules_text(to)->str);
        assert_int_equal(deltas->len == 0, pf_rules_fingerprint(from) == pf_rules_fingerprint(to));
    }
}

static void taking_back_a_write_leaves_what_others_stored(void **state)
{
    pf_auto(PfText) text = text_of("{\"r:k\": [\"old\", \"mine\", \"theirs\"]}");
    pf_auto(PfRules) rules = pf_rules_parse("f", text, NULL);
    char *mine[] = {"mine", NULL};
    pf_auto(PfRules) withdrawn = change(rules, (PfEdit){PF_EDIT_WITHDRAW, "r:k", mine});
    pf_auto(PfRules) restored = change(rules, (PfEdit){PF_EDIT_RESTORE, "r:k", NULL, mine});
    assert_string_equal(pf_rules_text(withdrawn)->str, "{\n  \"r:k\": [\"old\", \"theirs\"]\n}\n");
    assert_string_equal(pf_rules_text(restored)->str, pf_rules_text(rules)->str);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spliced_set_equals_a_parsed_one),
        cmocka_unit_test(a_diff_leads_from_one_set_to_the_other),
        cmocka_unit_test(taking_back_a_write_leaves_what_others_stored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
