/* Last good answers, in memory and on disk. */
#include "unit.h"

#include "lastgood/lastgood.h"

static bool folder_holds(const char *folder, const char *text)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *bytes = NULL;
        gsize size = 0;
        assert_true(g_file_get_contents(path, &bytes, &size, NULL));
        if (memmem(bytes, size, text, strlen(text)))
            return true;
    }
    return false;
}

static void a_dropped_answer_leaves_the_list_and_the_disk(void **state)
{
    pf_auto(PfLastGood) good = pf_last_good_new(*state);
    pf_auto(PfText) secret = text_of("PRIVATE");
    pf_auto(PfText) plain = text_of("public");
    pf_last_good_tidy(good);
    pf_last_good_keep(good, "file * a", secret);
    pf_last_good_keep(good, "file * é", plain);
    pf_last_good_keep(good, "file b", plain);
    pf_last_good_drop(good, "file * a");
    pf_last_good_drop(good, "unknown");

    g_autoptr(GPtrArray) keys = pf_last_good_keys(good, "file * ");
    assert_int_equal(keys->len, 1);
    assert_string_equal(keys->pdata[0], "file * é");
    pf_last_good_tidy(good);
    assert_false(folder_holds(*state, "PRIVATE"));
    assert_true(folder_holds(*state, "public"));
}

static void without_a_state_folder_values_are_listed_recalled_and_dropped(void **state)
{
    pf_auto(PfLastGood) good = pf_last_good_new(NULL);
    pf_auto(PfText) text = text_of("text");
    pf_auto(PfText) found = NULL;
    pf_last_good_keep(good, "file present", text);
    pf_last_good_keep(good, "file absent", NULL);
    pf_last_good_tidy(good);
    g_autoptr(GPtrArray) keys = pf_last_good_keys(good, "file ");
    assert_int_equal(keys->len, 2);
    assert_true(pf_last_good_recall(good, "file absent", &found));
    assert_null(found);
    pf_last_good_drop(good, "file a");
    assert_false(pf_last_good_recall(good, "file absent", &found));
    assert_true(pf_last_good_recall(good, "file present", &found));
    assert_ptr_equal(found, text);
}

static void many_small_values_leave_a_large_one_in_memory(void **state)
{
    put_file(*state, "file", "");
    g_autofree char *unusable = g_build_filename(*state, "file", NULL);
    pf_auto(PfLastGood) good = pf_last_good_new(unusable);
    pf_auto(PfText) large = pf_text_from(g_strnfill(PF_MIB, 'x'));
    pf_auto(PfText) small = text_of("dev");
    pf_auto(PfText) found = NULL;
    pf_last_good_keep(good, "ego", large);
    for (int i = 0; i < 10000; i++) {
        g_autofree char *key = g_strdup_printf("keys role %d", i);
        pf_last_good_keep(good, key, small);
    }
    assert_true(pf_last_good_recall(good, "ego", &found));
    assert_ptr_equal(found, large);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(a_dropped_answer_leaves_the_list_and_the_disk),
        folder_test(without_a_state_folder_values_are_listed_recalled_and_dropped),
        folder_test(many_small_values_leave_a_large_one_in_memory),
    };
    pf_clock_freeze();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
