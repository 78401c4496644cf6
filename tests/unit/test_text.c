#include "unit.h"

#include "base/json.h"
#include "base/lru.h"
#include "base/report.h"
#include "fs/rulename.h"
#include "source/decode.h"

static void front_matter_goes_and_rulers_stay(void **state)
{
    static const char *const cases[][2] = {
        {"---\nrole: x\n---\nHi", "Hi"},
        {"---\r\nrole: x\r\ntags:\r\n  - a\r\n---\r\n\r\nHi\r\nthere \r\n", "Hi\nthere"},
        {"\n \n  indented\n\n", "  indented"},
        {"---\nA plain sentence: it stays.\n---\nHi", "---\nA plain sentence: it stays.\n---\nHi"},
        {"---\n# Title\n---\nHi", "---\n# Title\n---\nHi"},
        {"---\nrole: x\nHi", "---\nrole: x\nHi"},
        {"---\nrole: x\n---", ""},
        {"---\rrole: x\r---\rHi\rthere", "Hi\nthere"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        pf_auto(PfText) raw = text_of(cases[i][0]);
        PfOrigin origin;
        pf_auto(PfText) clean = pf_prompt_text(raw, &origin);
        pf_unref(origin.front_matter);
        assert_string_equal(clean->str, cases[i][1]);
    }
}

static void every_encoding_with_a_mark_gives_the_same_text(void **state)
{
    static const char *const pieces[] = {"a", "é", "日本", "😀", "\n", "\r\n", " ", NULL};
    static const char *const encodings[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE",
                                            "UTF-32BE"};
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (size_t round = 0; round < 500; round++) {
        g_autofree char *text = random_text(rand, pieces, 20);
        g_autofree char *marked = g_strconcat("\xEF\xBB\xBF", text, NULL);
        gsize size = 0;
        g_autofree char *saved =
            g_convert(marked, -1, encodings[round % 5], "UTF-8", NULL, &size, NULL);
        pf_auto(PfText) bytes = pf_text_new(saved, size);
        pf_auto(PfText) decoded = pf_decode(bytes, NULL);
        assert_string_equal(decoded->str, text);
    }
}

static void bytes_that_are_not_text_are_named_by_line(void **state)
{
    g_autoptr(GError) error = NULL;
    pf_auto(PfText) latin1 = text_of("one\ntwo\ncaf\xE9\n");
    assert_null(pf_decode(latin1, &error));
    assert_contains(error->message, "line 3 ");
}

static void json_mistakes_are_named_by_line_and_column(void **state)
{
    static const char *const cases[][2] = {
        {"{\"a\": 1,\n  \"a\": 2}", "f:2:3: duplicate key"},
        {"{\"é\\\"\": [\"x\", {\"b\": 1, \"b\": 1}]}", "f:1:24: duplicate key"},
        {"{\"a\": \"x\\u0000\"}", "f:1:9: \\u0000"},
        {"{\"a\": \"x\ty\"}", "f:1:9: a raw control"},
        {"{}\n\njunk", "f:3:1: not valid JSON"},
        {"{\"a\":\n\"\xFF\"}", "f:2:2: not valid UTF-8"},
        {" \n", "it is empty"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(PfJson) json = {0};
        g_autoptr(GError) error = NULL;
        assert_false(pf_json_parse(&json, "f", cases[i][0], strlen(cases[i][0]), &error));
        assert_contains(error->message, cases[i][1]);
    }
}

static void no_control_character_survives_a_report(void **state)
{
    static const char *const pieces[] = {"a",    " ",        "\033[2J", "\r", "\n",
                                         "\x7F", "\xC2\x9B", "\xFF",    "日", NULL};
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 500; round++) {
        g_autofree char *text = random_text(rand, pieces, 40);
        g_auto(PfReport) report = pf_report_new(false, 40);
        pf_report_line(&report, PF_BOLD, "%s", text);
        pf_report_verbatim(&report, PF_PLAIN, text);
        pf_report_table(&report, "rl", "A B");
        pf_report_cell(&report, PF_PLAIN, "%s", text);
        pf_report_cell(&report, PF_PLAIN, "%s", text);
        pf_report_table_end(&report);
        assert_true(pf_is_plain(g_strdelimit(report.text->str, "\n", ' ')));
    }
}

static void every_rule_has_a_file_name_that_leads_back_to_it(void **state)
{
    static const char *const pieces[] = {"a", "/", "%", "%2F", ".tmp", "~",
                                         "#", ".", ":", "é",   NULL};
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 2000; round++) {
        g_autofree char *key = random_text(rand, pieces, 5);
        g_autofree char *rule = g_strconcat("role:", key, NULL);
        g_autofree char *file = pf_rule_to_file_name(rule);
        g_autofree char *back = pf_rule_from_file_name(file);
        assert_string_equal(back, rule);
        assert_null(strchr(file, '/'));
        assert_false(pf_is_temporary_name(file));
    }
}

static void the_cache_forgets_what_was_used_least_recently(void **state)
{
    pf_auto(PfLru) lru = pf_lru_new(20);
    pf_auto(PfText) value = text_of("");
    pf_lru_put(lru, "old", value, 10);
    pf_lru_put(lru, "idle", value, 10);
    pf_unref(pf_lru_get(lru, "old"));
    pf_lru_put(lru, "new", value, 10);
    pf_auto(PfText) kept = pf_lru_get(lru, "old");
    assert_ptr_equal(kept, value);
    assert_null(pf_lru_get(lru, "idle"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(front_matter_goes_and_rulers_stay),
        cmocka_unit_test(every_encoding_with_a_mark_gives_the_same_text),
        cmocka_unit_test(bytes_that_are_not_text_are_named_by_line),
        cmocka_unit_test(json_mistakes_are_named_by_line_and_column),
        cmocka_unit_test(no_control_character_survives_a_report),
        cmocka_unit_test(every_rule_has_a_file_name_that_leads_back_to_it),
        cmocka_unit_test(the_cache_forgets_what_was_used_least_recently),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
