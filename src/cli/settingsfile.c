#include "cli/settingsfile.h"

#include "base/io.h"
#include "base/path.h"
#include "source/decode.h"

#include <fcntl.h>
#include <stdlib.h>

#define UTF8_MARK "\xEF\xBB\xBF"
#define LOCK_PATIENCE (10 * PF_SECOND)

typedef struct {
    const char *path;
    const PfText *bytes;
} Original;

static PfText *read_settings(const char *path, GError **error)
{
    return g_file_test(path, G_FILE_TEST_EXISTS) ? pf_read_argument(path, PF_MAX_DATA, error)
                                                 : pf_text_from(g_strdup("{}\n"));
}

/* A file that has gone may still be in force in its last good form, which a new one would end. */
static bool check_not_lost(PfCall *call, const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_service_problems(pf_call_service(call), problems);
    PF_EACH (char, problem, problems)
        if (g_str_has_prefix(problem, PF_SETTINGS_FILE))
            return pf_fail(error, PF_ERROR_NOT_FOUND, "%s", problem);
    return true;
}

static bool check_unchanged(void *data, GError **error)
{
    const Original *original = data;
    pf_auto(PfText) now = read_settings(original->path, error);
    return now && (pf_text_equal(now, original->bytes) ||
                   pf_fail(error, PF_ERROR_BUSY,
                           PF_SETTINGS_FILE " was edited meanwhile, and stays so; try again"));
}

/* The file's new bytes, which are `bytes` themselves if the edit changes nothing. */
static PfText *apply(PfText *bytes, PfSettingsEdit *edit, void *data, GError **error)
{
    pf_auto(PfText) old = pf_decode(bytes, error);
    if (!old)
        g_prefix_error(error, PF_SETTINGS_FILE ": ");
    pf_auto(PfSettings) settings = old ? pf_settings_parse(old, error) : NULL;
    g_autoptr(GString) text = settings ? g_string_new(old->str) : NULL;
    if (!text || !edit(text, settings, data, error))
        return NULL;
    if (g_str_equal(text->str, old->str))
        return pf_ref(bytes);
    pf_auto(PfText) edited = pf_text_new(text->str, text->len);
    pf_auto(PfSettings) valid = pf_settings_parse(edited, error);
    if (g_str_has_prefix(bytes->str, UTF8_MARK))
        g_string_prepend(text, UTF8_MARK);
    return valid ? pf_text_take(g_steal_pointer(&text)) : NULL;
}

bool pf_edit_settings(PfCall *call, PfSettingsEdit *edit, void *data, GError **error)
{
    g_autofree char *path = pf_path_expand(call->folders.home, PF_SETTINGS_FILE);
    if (!check_not_lost(call, path, error))
        return false;
    g_autofree char *real = realpath(path, NULL);
    pf_autofd int lock = pf_io_lock_folder_of(real ? real : path, LOCK_PATIENCE, error);
    pf_auto(PfText) old = lock >= 0 ? read_settings(path, error) : NULL;
    pf_auto(PfText) edited = old ? apply(old, edit, data, error) : NULL;
    if (!edited || edited == old)
        return edited;
    PfReplace how = {.durable = true, .confirm = check_unchanged, .data = &(Original){path, old}};
    return pf_service_keep_version(pf_call_service(call), path, error) &&
           pf_io_replace(path, edited, how, error) && pf_io_sync_name(path, error);
}
