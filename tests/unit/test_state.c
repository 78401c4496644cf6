/* What depends on the passing of hours and days, or on a crash at one exact point. */
#include "unit.h"

#include "lastgood/lastgood.h"
#include "service/service.h"

#include <unistd.h>

#define DAY_MS INT64_C(86400000)

static PfHistory *open_history(const char *folder)
{
    PfHistory *history = pf_history_new(folder);
    pf_history_set_limits(history, 30, 256);
    return history;
}

static void add(PfHistory *history, const char *session, const char *text, int days_ago)
{
    PfDigest hash = pf_digest(text, strlen(text));
    PfRecord record = {"ada",        session, 0,    pf_wall_time() / PF_MS - days_ago * DAY_MS,
                       hash.hex,     text,    "[]", hash.hex,
                       strlen(text), 1,       0};
    assert_true(pf_history_add(history, &record));
}

static bool has(PfHistory *history, const char *text)
{
    pf_auto(PfText) found = pf_history_text(history, pf_digest(text, strlen(text)).hex, NULL);
    return found;
}

static int count(PfHistory *history)
{
    g_autoptr(cJSON) records =
        pf_history_list(history, (PfSelection){"ada", NULL, PF_ANY_USER}, 0, NULL);
    return cJSON_GetArraySize(records);
}

static void a_prompt_is_kept_for_as_long_as_it_was_in_use_within_keep_days(void **state)
{
    pf_auto(PfHistory) history = open_history(*state);
    add(history, "", "replaced long ago\n", 90);
    add(history, "", "in use until last week\n", 60);
    add(history, "s", "an old turn\n", 31);
    add(history, "s", "a recent turn\n", 29);
    add(history, "", "current\n", 7);
    pf_history_tidy(history);
    assert_false(has(history, "replaced long ago\n"));
    assert_false(has(history, "an old turn\n"));
    assert_true(has(history, "in use until last week\n"));
    assert_int_equal(count(history), 3);
}

static void a_spool_that_was_stored_but_not_emptied_is_not_stored_twice(void **state)
{
    pf_auto(PfHistory) history = open_history(*state);
    g_autofree char *path = g_build_filename(*state, "history-1.spool", NULL);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    add(history, "s", "first\n", 0);
    add(history, "s", "second\n", 0);
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    assert_int_equal(count(history), 2);

    assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
    add(history, "s", "third\n", 0);
    assert_int_equal(count(history), 3);
}

static void a_record_that_was_cut_short_costs_no_other(void **state)
{
    pf_auto(PfHistory) history = open_history(*state);
    g_autofree char *path = g_build_filename(*state, "history-1.spool", NULL);
    for (int cut = 1; cut < 190; cut++) {
        add(history, "s", "torn\n", 0);
        assert_int_equal(truncate(path, cut), 0);
        add(history, "s", "whole\n", 0);
        assert_int_equal(count(history), cut);
    }
    assert_false(has(history, "torn\n"));
}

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
    pf_last_good_drop(good, "never kept");

    g_autoptr(GPtrArray) keys = pf_last_good_keys(good, "file * ");
    assert_int_equal(keys->len, 1);
    assert_string_equal(keys->pdata[0], "file * é");
    pf_last_good_tidy(good);
    assert_false(folder_holds(*state, "PRIVATE"));
    assert_true(folder_holds(*state, "public"));
}

static void an_idle_session_expires_and_is_not_an_empty_message(void **state)
{
    pf_auto(PfService) service =
        pf_service_new(&(PfFolders){*state, *state}, (PfServiceOptions){0});
    pf_auto(PfText) message = text_of("hello");
    PfSessionKey key = {"ada", "s", geteuid()};
    PfSessions *sessions = pf_service_sessions(service);
    pf_clock_freeze();
    assert_true(pf_session_write(sessions, key, PF_TURN_MESSAGE, message, NULL));

    pf_sleep(PF_SESSION_LIFE / 2);
    pf_sessions_expire(sessions);
    pf_auto(PfText) kept = pf_session_bytes(sessions, key, PF_TURN_MESSAGE, NULL);
    assert_ptr_equal(kept, message);

    g_autoptr(GError) error = NULL;
    pf_sleep(PF_SESSION_LIFE + PF_SECOND);
    pf_sessions_expire(sessions);
    assert_null(pf_session_prompt(sessions, key, &error));
    assert_int_equal(error->code, PF_ERROR_NOT_FOUND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(a_prompt_is_kept_for_as_long_as_it_was_in_use_within_keep_days),
        folder_test(a_spool_that_was_stored_but_not_emptied_is_not_stored_twice),
        folder_test(a_record_that_was_cut_short_costs_no_other),
        folder_test(a_dropped_answer_leaves_the_list_and_the_disk),
        folder_test(an_idle_session_expires_and_is_not_an_empty_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
