/* What we scan eight bytes at a time, beside cJSON and GLib, which take one. */
#include "base/json.h"
#include "unit.h"

static void compact_json_is_what_cjson_prints(void **state)
{
    static const char *const pieces[] = {"plain words", "a",    " ",    "!",  "#",  "[",  "]",
                                         "\"",          "\\",   "\n",   "\t", "\b", "\f", "\r",
                                         "\x01",        "\x1f", "\x7f", "¢",  "Ü",  "😀",  NULL};
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 3000; round++) {
        g_autofree char *text = random_text(rand, pieces, 12);
        g_autoptr(cJSON) root = cJSON_Parse("{\"all\": [1.5, null, true, [], {}, [{\"a\": -3}]]}");
        pf_json_put(root, text, text);
        g_autofree char *expected = cJSON_PrintUnformatted(root);
        g_autoptr(GString) out = g_string_new(NULL);
        pf_json_write(out, root);
        assert_string_equal(out->str, expected);
        g_auto(PfJson) json = {0};
        assert_true(pf_json_parse(&json, "f", out->str, out->len, NULL));
    }
}

static void a_bad_byte_is_found_at_any_place(void **state)
{
    static const char bad[] = {'\0', '\x01', '\n', '\x1f', '\x80', '\xff'};
    for (size_t i = 0; i < sizeof bad; i++) {
        for (size_t at = 1; at <= 26; at++) {
            char text[] = "\"abcdefghijklmnopqrstuvwxyz\"";
            text[at] = bad[i];
            g_auto(PfJson) json = {0};
            g_autoptr(GError) error = NULL;
            assert_false(pf_json_parse(&json, "f", text, sizeof text - 1, &error));
            g_autofree char *place = g_strdup_printf("f:1:%zu: ", at + 1);
            assert_contains(error->message, place);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compact_json_is_what_cjson_prints),
        cmocka_unit_test(a_bad_byte_is_found_at_any_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
