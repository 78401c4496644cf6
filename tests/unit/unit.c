#include "unit.h"

#include "base/io.h"

#include <ftw.h>
#include <stdio.h>

PfText *text_of(const char *string)
{
    return pf_text_new(string, strlen(string));
}

char *random_text(GRand *rand, const char *const *pieces, int most)
{
    GString *text = g_string_new(NULL);
    int count = (int)g_strv_length((char **)pieces);
    for (int left = g_rand_int_range(rand, 0, most + 1); left > 0; left--)
        g_string_append(text, pieces[g_rand_int_range(rand, 0, count)]);
    return g_string_free(text, false);
}

int make_folder(void **state)
{
    *state = g_dir_make_tmp("pf-unit-XXXXXX", NULL);
    return *state ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *place)
{
    return remove(path);
}

int remove_folder(void **state)
{
    g_autofree char *folder = *state;
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void put_file(const char *folder, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    pf_auto(PfText) bytes = text_of(text);
    assert_int_equal(g_mkdir_with_parents(parent, 0755), 0);
    assert_true(pf_io_replace(path, bytes, (PfReplace){0}, NULL));
}
