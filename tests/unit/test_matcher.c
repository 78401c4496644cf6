#include "unit.h"

#include "compose/matcher.h"

static bool mentions(const char *message, const char *name)
{
    pf_auto(PfMatcher) matcher = pf_matcher_new();
    pf_matcher_add(matcher, name);
    g_autoptr(GArray) found = pf_matcher_find(matcher, message);
    return found->len;
}

static void only_whole_names_match_in_any_case_or_form(void **state)
{
    static const struct {
        const char *name, *message;
        bool expected;
    } cases[] = {
        {"api", "rapid", false},
        {"api", "the API.", true},
        {"api", "_api_", true},
        {"api", "api_key", false},
        {"my-app", "my-app-v2", false},
        {"app", "my-app", false},
        {"my-app", "my-app's logs", true},
        {"my-app", "my-app - is it up?", true},
        {"北京", "去北京吧", true},
        {"api", "看api吧", true},
        {"Café", "CAFE\u0301?", true},
        {"cafe", "café", false},
        {"straße", "STRASSE", true},
        {"red alert", "red\r\n  alert", true},
        {"c++", "in C++, yes", true},
        {"하", "한", false},
        {"Ada's blog", "Ada’s blog", true},
        {"Ada’s blog", "ada´s\u00a0blog", true},
        {"Hawaiʻi", "Hawai'i", true},
        {"the \"Ark\"", "the „Ark“", true},
        {"my-app", "my\u2011app", true},
        {"my-app", "my–app", true},
        {"A — B", "a - b", true},
        {"-x", "try –x", true},
        {"app", "my\u2011app", false},
        {"app", "the app—today", true},
        {"atlas", "At\u00adl\u200bas\u200e", true},
        {"atlas", "Atlas™", true},
        {"atlas", "ＡＴＬＡＳ", true},
        {"\u26a0\ufe0f", "\u26a0", true},
        {"\u200b", "a \u200b b", false},
        {"İzmir", "izmir", true},
        {"izmir", "I\u0307ZMI\u0307R", true},
        {"Işık", "ışık", true},
        {"ışık", "IŞIK", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        if (mentions(cases[i].message, cases[i].name) != cases[i].expected)
            fail_msg("\"%s\" in \"%s\"", cases[i].name, cases[i].message);
}

static bool joins(const char *text, size_t at)
{
    return g_ascii_isalnum(text[at]) || (text[at] == '-' && at && g_ascii_isalnum(text[at - 1]) &&
                                         g_ascii_isalnum(text[at + 1]));
}

static bool mentions_slowly(const char *message, const char *name)
{
    size_t len = strlen(name);
    for (size_t at = 0; message[at]; at++)
        if (g_ascii_strncasecmp(message + at, name, len) == 0 && !(at && joins(message, at - 1)) &&
            !joins(message, at + len))
            return true;
    return false;
}

static void many_names_at_once_match_as_each_does_alone(void **state)
{
    static const char *const inside[] = {"a", "B", "ab", "-a", " b", NULL};
    static const char *const pieces[] = {"a", "b", "A", "-", ".", " a", " B", NULL};
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 300; round++) {
        pf_auto(PfMatcher) matcher = pf_matcher_new();
        g_autofree char *message = random_text(rand, pieces, 60);
        g_autoptr(GArray) expected = g_array_new(false, false, sizeof(guint));
        for (guint i = 0; i < 30; i++) {
            g_autofree char *rest = random_text(rand, inside, 2);
            g_autofree char *name = g_strconcat("a", rest, NULL);
            pf_matcher_add(matcher, name);
            if (mentions_slowly(message, name))
                g_array_append_val(expected, i);
        }
        g_autoptr(GArray) found = pf_matcher_find(matcher, message);
        assert_int_equal(found->len, expected->len);
        assert_memory_equal(found->data, expected->data, found->len * sizeof(guint));
    }
}

static void a_name_matches_itself_in_every_normal_form_and_place(void **state)
{
    static const char *const pieces[] = {"é", "ñ", "ö", "한", "が", "ж", "й", "x", NULL};
    static const char *const filler[] = {"語", "が", "한", NULL};
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 500; round++) {
        g_autofree char *rest = random_text(rand, pieces, 50);
        g_autofree char *name = g_strconcat("é", rest, NULL);
        g_autofree char *before = random_text(rand, filler, 70);
        g_autofree char *message = g_strconcat(before, name, "。", NULL);
        g_autofree char *upper = g_utf8_strup(message, -1);
        g_autofree char *split = g_utf8_normalize(upper, -1, G_NORMALIZE_NFD);
        assert_true(mentions(split, name));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_names_match_in_any_case_or_form),
        cmocka_unit_test(many_names_at_once_match_as_each_does_alone),
        cmocka_unit_test(a_name_matches_itself_in_every_normal_form_and_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
