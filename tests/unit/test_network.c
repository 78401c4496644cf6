/* Reading where nothing tells of writers, through real proxies and on the frozen clock. */
#include "unit.h"

#include "base/mounts.h"
#include "source/source.h"

#include <stdio.h>
#include <sys/stat.h>

/* Stands in for the real one. With no mount known, every file system counts as a network. */
GPtrArray *pf_mounts_read(void)
{
    return g_ptr_array_new();
}

/* Writes in place, and sets the clock to `age` after that. Returns the path. */
static char *save(const char *folder, const char *text, int64_t age)
{
    char *path = g_build_filename(folder, "a.md", NULL);
    FILE *file = fopen(path, "w");
    fputs(text, file);
    fclose(file);
    struct stat st;
    assert_int_equal(stat(path, &st), 0);
    int64_t changed = st.st_ctim.tv_sec * PF_SECOND + st.st_ctim.tv_nsec / 1000;
    pf_clock_shift_wall(changed + age - pf_wall_time());
    return path;
}

static PfInputs *new_inputs(void)
{
    pf_auto(PfSources) sources = pf_sources_new(true);
    return pf_inputs_new(sources);
}

static void a_changed_file_is_awaited_for_the_rest_of_the_still_time(void **state)
{
    for (int64_t age = 0; age < 3 * PF_SECOND; age += PF_SECOND) {
        pf_auto(PfInputs) inputs = new_inputs();
        g_autofree char *path = save(*state, "New", age);
        int64_t began = pf_now();
        assert_string_equal(pf_inputs_read(inputs, path, PF_READ_SOURCE)->bytes->str, "New");
        int64_t left = MAX(1750 * PF_MS - age, 0);
        assert_in_range(pf_now() - began, left, left + 25 * PF_MS);
    }
}

static void a_proxy_reads_up_to_the_limit_and_lists_folders(void **state)
{
    for (size_t size = PF_MAX_SOURCE; size <= PF_MAX_SOURCE + 1; size++) {
        pf_auto(PfInputs) inputs = new_inputs();
        g_autofree char *text = g_strnfill(size, 'x');
        g_autofree char *path = save(*state, text, 5 * PF_SECOND);
        const PfFile *file = pf_inputs_read(inputs, path, PF_READ_SOURCE);
        assert_true(size > PF_MAX_SOURCE ? file->error->code == PF_ERROR_TOO_BIG
                                         : g_str_equal(file->bytes->str, text));
        assert_string_equal(pf_inputs_read(inputs, *state, PF_READ_LISTING)->bytes->str, "a.md/");
    }
}

int main(void)
{
    pf_clock_freeze();
    const struct CMUnitTest tests[] = {
        folder_test(a_changed_file_is_awaited_for_the_rest_of_the_still_time),
        folder_test(a_proxy_reads_up_to_the_limit_and_lists_folders),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
