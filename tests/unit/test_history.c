/* Records on their way in, with a crash at one exact point, and on their way out as a file. */
#include "records.h"

#include <unistd.h>

static void a_spool_that_was_stored_but_not_emptied_is_not_stored_twice(void **state)
{
    pf_auto(PfHistory) history = open_history(*state, 30, 256);
    g_autofree char *path = g_build_filename(*state, "history-2.spool", NULL);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    add(history, "s", "first\n");
    add(history, "s", "second\n");
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    assert_int_equal(count_of(history, PF_ANY_USER), 2);

    assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
    add(history, "s", "third\n");
    assert_int_equal(count_of(history, PF_ANY_USER), 3);
}

static void a_record_that_was_cut_short_costs_no_other(void **state)
{
    pf_auto(PfHistory) history = open_history(*state, 30, 256);
    g_autofree char *path = g_build_filename(*state, "history-2.spool", NULL);
    for (int cut = 1; cut < 190; cut++) {
        add(history, "s", "torn\n");
        assert_int_equal(truncate(path, cut), 0);
        add(history, "s", "whole\n");
        assert_int_equal(count_of(history, PF_ANY_USER), cut);
    }
    assert_false(has(history, "torn\n"));
}

static const PfSelection chat = {"ada", "s\"é", PF_ANY_USER};

/* Adds turns to `chat` and to another session, and returns the texts of the former. */
static GPtrArray *add_random_turns(PfHistory *history, GRand *rand, int count)
{
    GPtrArray *texts = pf_strings_new();
    for (int i = 0; i < count; i++) {
        g_autofree char *ascii = g_strdup_printf("%c", i % 127 + 1);
        char *text = random_text(rand, (const char *[]){ascii, "word ", "é", "\n", NULL}, 40);
        add(history, chat.session, text);
        add(history, "other", "elsewhere");
        g_ptr_array_add(texts, text);
        pf_sleep(PF_MS);
    }
    return texts;
}

static void an_export_has_its_stated_size_and_the_same_bytes_at_any_offset(void **state)
{
    pf_auto(PfHistory) history = open_history(*state, 30, 256);
    g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
    g_autoptr(GPtrArray) texts = add_random_turns(history, rand, 700);
    PfExportStat stat;
    assert_true(pf_history_export_stat(history, chat, &stat, NULL));
    pf_auto(PfExport) export = pf_history_export_open(history, chat, NULL);
    assert_int_equal(stat.changed, pf_export_stat(export).changed);
    assert_int_equal(stat.changed / PF_MS, pf_wall_time() / PF_MS - 1);
    add(history, chat.session, "too late");
    assert_true(has(history, "too late"));

    pf_auto(PfText) whole = pf_export_read(export, 0, SIZE_MAX, NULL);
    assert_int_equal(whole->len, stat.size);
    g_auto(GStrv) lines = g_strsplit(whole->str, "\n", -1);
    assert_int_equal(g_strv_length(lines), texts->len + 1);
    for (guint i = 0; i < texts->len; i++) {
        g_autoptr(cJSON) record = cJSON_Parse(lines[i]);
        assert_string_equal(pf_json_string(record, "compiledText"), texts->pdata[i]);
    }
    for (size_t i = 0, offset = 0; i < 2000; i++) {
        size_t size = (size_t)g_rand_int_range(rand, 0, 900);
        if (g_rand_boolean(rand))
            offset = (size_t)g_rand_int_range(rand, 0, (int)whole->len + 2000);
        pf_auto(PfText) part = pf_export_read(export, offset, size, NULL);
        assert_int_equal(part->len, offset < whole->len ? MIN(size, whole->len - offset) : 0);
        assert_true(!part->len || memcmp(part->str, whole->str + offset, part->len) == 0);
        offset += size;
    }
}

static void an_export_fails_rather_than_give_other_records_for_erased_ones(void **state)
{
    pf_auto(PfHistory) history = open_history(*state, 30, 256);
    add(history, chat.session, "old");
    pf_auto(PfExport) export = pf_history_export_open(history, chat, NULL);
    assert_true(pf_history_forget(history, "ada", chat.session, &(int64_t){0}, NULL));
    pf_sleep(PF_MS);
    add(history, chat.session, "new");
    assert_true(has(history, "new"));

    g_autoptr(GError) error = NULL;
    assert_null(pf_export_read(export, 0, 4096, &error));
    assert_contains(error->message, "erased");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(a_spool_that_was_stored_but_not_emptied_is_not_stored_twice),
        folder_test(a_record_that_was_cut_short_costs_no_other),
        folder_test(an_export_has_its_stated_size_and_the_same_bytes_at_any_offset),
        folder_test(an_export_fails_rather_than_give_other_records_for_erased_ones),
    };
    pf_clock_freeze();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
