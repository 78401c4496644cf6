/* When a save counts as complete. The clock is frozen, so no test waits or races a deadline. */
#include "unit.h"

#include "source/source.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static PfSources *sources;
static char *path;
static int64_t waited; /* by the last read */

/* What a request would get: the file's text, or its error. */
static const char *served(void)
{
    static char result[100];
    int64_t began = pf_now();
    pf_sources_sync(sources);
    pf_auto(PfInputs) inputs = pf_inputs_new(sources);
    const PfFile *file = pf_inputs_read(inputs, path, PF_READ_SOURCE);
    waited = pf_now() - began;
    g_strlcpy(result, file->error ? file->error->message : file->bytes->str, sizeof result);
    return result;
}

/* Sets the clock to the last change of `changed`, which the kernel stamped by the real one. */
static void move_clock_to(const char *changed)
{
    struct stat st;
    assert_int_equal(stat(changed, &st), 0);
    pf_clock_shift_wall(st.st_ctim.tv_sec * PF_SECOND + st.st_ctim.tv_nsec / 1000 - pf_wall_time());
}

static int begin_save(const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    move_clock_to(path);
    return fd;
}

static int set_up(void **state, bool watch)
{
    int failed = make_folder(state);
    pf_set(&path, g_build_filename(*state, "a.md", NULL), g_free);
    pf_set(&sources, pf_sources_new(watch), pf_unref);
    close(begin_save("Old"));
    return failed;
}

static int watched(void **state)
{
    return set_up(state, true);
}

static int unwatched(void **state)
{
    return set_up(state, false);
}

static void a_finished_save_shows_without_a_wait(void **state)
{
    assert_string_equal(served(), "Old");
    close(begin_save("New"));
    assert_string_equal(served(), "New");
    assert_int_equal(waited, 0);
}

static void a_save_in_progress_is_awaited_and_then_the_old_version_served(void **state)
{
    assert_string_equal(served(), "Old");
    int fd = begin_save("Half");
    assert_string_equal(served(), "Old");
    assert_in_range(waited, 250 * PF_MS, 255 * PF_MS);
    close(fd);
    assert_string_equal(served(), "Half");
}

static void half_a_file_is_not_served_for_lack_of_an_old_version(void **state)
{
    int fd = begin_save("Half");
    assert_string_equal(served(), "is still being written");
    close(fd);
}

static void a_file_left_open_counts_as_saved_once_it_has_lain_still(void **state)
{
    assert_string_equal(served(), "Old");
    int fd = begin_save("New");
    pf_sleep(1700 * PF_MS);
    assert_string_equal(served(), "Old");
    pf_sleep(300 * PF_MS);
    assert_string_equal(served(), "New");
    close(fd);
}

static void a_removed_file_is_awaited_in_case_an_editor_writes_it_again(void **state)
{
    assert_string_equal(served(), "Old");
    unlink(path);
    move_clock_to(*state);
    assert_string_equal(served(), "no such file");
    assert_in_range(waited, 250 * PF_MS, 255 * PF_MS);
}

static void a_freeze_keeps_what_was_read_until_it_ends(void **state)
{
    pf_sources_freeze(sources, true);
    assert_string_equal(served(), "Old");
    close(begin_save("New"));
    assert_string_equal(served(), "Old");
    pf_sources_freeze(sources, false);
    assert_string_equal(served(), "New");
}

static void a_freeze_finds_the_same_files_as_a_full_walk(void **state)
{
    put_file(*state, "real/b.md", "B");
    g_autofree char *link = g_build_filename(*state, "link", NULL);
    assert_int_equal(symlink("real", link), 0);
    pf_auto(PfSources) frozen = pf_sources_new(false);
    pf_sources_freeze(frozen, true);
    pf_auto(PfInputs) quick = pf_inputs_new(frozen);
    pf_auto(PfInputs) full = pf_inputs_new(sources);
    const char *names[] = {"none.md",         "link/none.md", "link/b.md",
                           "link/no/none.md", "a.md/x",       "no/..",
                           "no/../a.md",      "link",         NULL};
    PF_EACH_STRING (name, names) {
        g_autofree char *file = g_build_filename(*state, name, NULL);
        assert_true(pf_file_equal(pf_inputs_read(quick, file, PF_READ_SOURCE),
                                  pf_inputs_read(full, file, PF_READ_SOURCE)));
    }
}

#define with(events, test) cmocka_unit_test_setup_teardown(test, events, remove_folder)
#define both_ways(test) with(watched, test), with(unwatched, test)

int main(void)
{
    pf_clock_freeze();
    const struct CMUnitTest tests[] = {
        both_ways(a_finished_save_shows_without_a_wait),
        both_ways(a_save_in_progress_is_awaited_and_then_the_old_version_served),
        both_ways(half_a_file_is_not_served_for_lack_of_an_old_version),
        both_ways(a_file_left_open_counts_as_saved_once_it_has_lain_still),
        both_ways(a_removed_file_is_awaited_in_case_an_editor_writes_it_again),
        with(unwatched, a_freeze_keeps_what_was_read_until_it_ends),
        with(unwatched, a_freeze_finds_the_same_files_as_a_full_walk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
