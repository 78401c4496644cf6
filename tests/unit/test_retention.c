/* What the history and the journal erase as time passes, and what they must not. */
#include "records.h"

#include "journal/journal.h"

/* Upkeep sees a change, and sees it again once `duration` has passed. */
static void pass(PfHistory *history, int64_t duration)
{
    pf_history_tidy(history);
    pf_sleep(duration);
    pf_history_tidy(history);
}

static void pass_days(PfHistory *history, int days)
{
    pf_sleep(days * DAY);
    pass(history, HOUR);
    pass(history, HOUR);
}

/* Adds `count` different texts of about 8 KB. With a NULL agent, each is for another one. */
static void flood(PfHistory *history, PfSelection who, int count)
{
    for (int i = 0; i < count; i++) {
        g_autofree char *text = g_strdup_printf("%8000" G_GUINT64_FORMAT, pf_serial());
        add_as(history, (PfSelection){who.agent ? who.agent : text + 7990, who.session, who.uid},
               text);
    }
    pf_history_tidy(history);
}

static bool is_healthy(PfHistory *history)
{
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_history_problems(history, problems);
    return !problems->len;
}

static void a_prompt_stays_for_keep_days_after_it_was_last_in_use(void **state)
{
    pf_auto(PfHistory) history = open_history(*state, 30, 256);
    add(history, "", "replaced long ago");
    pass_days(history, 30);
    add(history, "", "in use until last week");
    pass_days(history, 29);
    add(history, "s", "an old turn");
    pass_days(history, 2);
    add(history, "s", "a recent turn");
    pass_days(history, 22);
    add(history, "", "current");
    pass_days(history, 7);
    assert_false(has(history, "replaced long ago"));
    assert_false(has(history, "an old turn"));
    assert_true(has(history, "in use until last week"));
    assert_int_equal(count_of(history, 0), 3);
}

static void a_lower_keep_days_erases_only_once_it_has_lasted(void **state)
{
    pf_auto(PfHistory) history = open_history(*state, 365, 256);
    add(history, "s", "old");
    pass_days(history, 100);
    for (int i = 0; i < 3; i++) {
        pf_history_set_limits(history, i % 2 ? 365 : 3, 256);
        pass(history, 29 * PF_SECOND);
        assert_true(has(history, "old"));
    }
    pass(history, PF_SECOND);
    assert_false(has(history, "old"));
}

static void a_lower_keep_mib_erases_only_once_it_has_lasted(void **state)
{
    pf_auto(PfHistory) history = open_history(*state, 30, 256);
    flood(history, (PfSelection){"ada", "s", 0}, 200);
    pf_history_set_limits(history, 30, 1);
    pass(history, 29 * PF_SECOND);
    assert_int_equal(count_of(history, 0), 200);
    pass(history, PF_SECOND);
    assert_in_range(count_of(history, 0), 30, 100);
}

static void a_clock_that_is_ahead_is_believed_only_after_an_hour(void **state)
{
    pf_auto(PfHistory) history = open_history(*state, 30, 256);
    add(history, "s", "before");
    pf_history_tidy(history);
    for (int i = 0; i < 3; i++) {
        pf_clock_shift_wall(400 * DAY);
        pass(history, HOUR - PF_SECOND);
        pf_clock_shift_wall(-400 * DAY);
        pass(history, 2 * HOUR);
        assert_true(has(history, "before"));
    }
    pf_clock_shift_wall(400 * DAY);
    pass_days(history, 0);
    assert_false(has(history, "before"));
}

static void add_with_wrong_clock(PfHistory *history, const char *text, int days_ahead)
{
    pf_clock_shift_wall(days_ahead * DAY);
    add(history, "s", text);
    pf_clock_shift_wall(-days_ahead * DAY);
}

static void a_record_from_the_future_blocks_no_expiry(void **state)
{
    pf_auto(PfHistory) history = open_history(*state, 30, 256);
    add_with_wrong_clock(history, "future", 400);
    add(history, "s", "old");
    pass_days(history, 31);
    assert_int_equal(count_of(history, 0), 0);
}

static void a_record_from_a_clock_that_was_behind_erases_nothing(void **state)
{
    pf_auto(PfHistory) history = open_history(*state, 30, 256);
    add(history, "s", "recent");
    add_with_wrong_clock(history, "odd", -400);
    pass_days(history, 2);
    assert_int_equal(count_of(history, 0), 2);
}

static void agents_that_nobody_has_read_for_keep_days_make_room(void **state)
{
    pf_auto(PfHistory) history = open_history(*state, 30, 1);
    add(history, "", "still read");
    add_as(history, (PfSelection){"bo", "", 0}, "unread");
    flood(history, (PfSelection){NULL, "", 0}, 150);
    assert_false(is_healthy(history));
    assert_true(has(history, "unread"));
    pass_days(history, 20);
    add(history, "", "still read");
    pass_days(history, 11);
    assert_true(is_healthy(history));
    assert_true(has(history, "still read"));
    assert_false(has(history, "unread"));
}

static void a_member_who_floods_loses_only_their_own_records(void **state)
{
    pf_auto(PfHistory) history = open_history(*state, 30, 2);
    flood(history, (PfSelection){"ada", "owner", 0}, 50);
    flood(history, (PfSelection){"ada", "modest", 64002}, 20);
    flood(history, (PfSelection){"ada", "greedy", 64001}, 400);
    assert_in_range(count_of(history, 64001), 30, 100);
    flood(history, (PfSelection){NULL, "greedy", 64001}, 400);
    assert_int_equal(count_of(history, 0), 50);
    assert_int_equal(count_of(history, 64002), 20);
    assert_true(is_healthy(history));

    flood(history, (PfSelection){NULL, "", 64001}, 400);
    assert_int_equal(count_of(history, 0), 50);
}

static void the_owner_uses_free_room_and_gives_it_back_down_to_half(void **state)
{
    pf_auto(PfHistory) history = open_history(*state, 30, 2);
    flood(history, (PfSelection){"ada", "owner", 0}, 400);
    int alone = count_of(history, 0);
    flood(history, (PfSelection){"ada", "member", 64001}, 400);
    assert_in_range(count_of(history, 0), alone * 4 / 10, alone * 6 / 10);
    assert_in_range(count_of(history, 64001), alone * 4 / 10, alone * 6 / 10);
}

static int changes_after(PfJournal *journal, int64_t duration, int64_t keep_days)
{
    pf_journal_tidy(journal, keep_days);
    pf_sleep(duration);
    pf_journal_tidy(journal, keep_days);
    g_autoptr(cJSON) changes = pf_journal_list(journal, 0, NULL);
    return cJSON_GetArraySize(changes);
}

static void the_journal_expires_to_its_last_1000_changes_once_a_limit_has_lasted(void **state)
{
    pf_auto(PfJournal) journal = pf_journal_new(*state);
    g_autoptr(GPtrArray) deltas = pf_deltas_new();
    pf_deltas_add(deltas, "role:dev", NULL, g_strsplit("a.md", "\n", -1));
    PfJournalEntry entry = {.time_ms = pf_wall_time() / PF_MS, .via = "cli", .deltas = deltas};
    for (int i = 0; i < 1100; i++)
        assert_true(pf_journal_add(journal, &entry, NULL));
    pf_sleep(100 * DAY);
    assert_int_equal(changes_after(journal, 2 * HOUR, 365), 1100);
    assert_int_equal(changes_after(journal, 29 * PF_SECOND, 3), 1100);
    assert_int_equal(changes_after(journal, PF_SECOND, 3), 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(a_prompt_stays_for_keep_days_after_it_was_last_in_use),
        folder_test(a_lower_keep_days_erases_only_once_it_has_lasted),
        folder_test(a_lower_keep_mib_erases_only_once_it_has_lasted),
        folder_test(a_clock_that_is_ahead_is_believed_only_after_an_hour),
        folder_test(a_record_from_the_future_blocks_no_expiry),
        folder_test(a_record_from_a_clock_that_was_behind_erases_nothing),
        folder_test(agents_that_nobody_has_read_for_keep_days_make_room),
        folder_test(a_member_who_floods_loses_only_their_own_records),
        folder_test(the_owner_uses_free_room_and_gives_it_back_down_to_half),
        folder_test(the_journal_expires_to_its_last_1000_changes_once_a_limit_has_lasted),
    };
    pf_clock_freeze();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
