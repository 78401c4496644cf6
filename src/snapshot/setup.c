#include "snapshot/setup.h"

#include "base/path.h"
#include "compose/layout.h"

static const char *const shipped_layouts[] = {"default", "openclaw", "openboa", NULL};

/* A file that is parsed into a shared value. */
typedef struct {
    const char *name;
    void *(*parse)(const char *name, const PfText *text, GError **error);
    bool optional; /* if it is missing and has never said anything, `parse` gets NULL */
    bool shipped;  /* it needs no last good form */
} Format;

static bool was_in_force(PfHome *home, const char *key)
{
    pf_auto(PfText) good = NULL;
    pf_last_good_recall(home->last_good, key, &good);
    return good && strchr(good->str, '"');
}

static void *load_file(PfHome *home, PfSetup *setup, const Format *format, const char *path,
                       GError **error)
{
    PfFile *file = pf_inputs_read(setup->inputs, path, PF_READ_DATA);
    g_autofree char *key = g_strconcat("file ", format->name, NULL);
    g_autoptr(GError) fault = NULL;
    bool missing = format->optional && pf_file_is_missing(file);
    PfText *text = missing && !was_in_force(home, key) ? NULL : pf_file_decoded(file, &fault);
    g_prefix_error(&fault, "%s: ", format->name);

    void *value = fault ? NULL : format->parse(format->name, text, &fault);
    if (value && !format->shipped)
        pf_last_good_keep(home->last_good, key, text);
    if (value && text && g_str_equal(format->name, PF_SETTINGS_FILE))
        setup->settings_file = file;
    if (value)
        return value;

    pf_auto(PfText) good = NULL;
    if (pf_last_good_recall(home->last_good, key, &good) &&
        (value = format->parse(format->name, good, NULL)))
        pf_strings_add(setup->problems, "%s; the last good version stays in force%s",
                       fault->message, missing ? " (for the defaults, write {} to the file)" : "");
    else
        g_propagate_error(error, g_steal_pointer(&fault));
    return value;
}

static void *parse_settings(const char *name, const PfText *text, GError **error)
{
    return pf_settings_parse(text, error);
}

static void *parse_layout(const char *name, const PfText *text, GError **error)
{
    return pf_layout_parse(name, text, error);
}

static void load_layout(PfHome *home, PfSetup *setup, const char *name)
{
    if (!name || g_hash_table_contains(setup->layouts, name))
        return;
    Format format = {name, parse_layout, false, g_strv_contains(shipped_layouts, name)};
    g_autofree char *own = g_strdup_printf("layouts/%s.json", name);
    g_autofree char *path =
        format.shipped ? pf_path_shipped(own) : pf_path_expand(home->folder, name);
    g_autoptr(GError) error = NULL;
    g_hash_table_insert(setup->layouts, g_strdup(name),
                        load_file(home, setup, &format, path, &error));
    if (error && error->code == PF_ERROR_NOT_FOUND && pf_is_word(name, "-_")) {
        g_autofree char *hint = pf_suggest(name, shipped_layouts);
        pf_strings_add(setup->problems, "there is no layout \"%s\"%s", name, hint);
    } else if (error) {
        pf_strings_add(setup->problems, "%s", error->message);
    }
}

static void load_for_agent(PfHome *home, PfSetup *setup, const PfAgentSettings *agent)
{
    load_layout(home, setup, agent->layout);
    if (!agent->workspace)
        return;
    g_autofree char *workspace = pf_path_expand(home->folder, agent->workspace);
    pf_bounds_add_workspace(setup->bounds, setup->inputs, workspace);
}

static void setup_clear(void *data)
{
    PfSetup *setup = data;
    pf_unref(setup->inputs);
    g_clear_error(&setup->error);
    pf_unref(setup->settings);
    g_hash_table_unref(setup->layouts);
    pf_unref(setup->bounds);
    g_ptr_array_unref(setup->problems);
}

PfSetup *pf_setup_load(PfHome *home, bool first)
{
    PfSetup *setup = pf_new(PfSetup, setup_clear);
    setup->inputs = pf_inputs_new(home->sources);
    setup->layouts = pf_table_new(pf_unref);
    setup->problems = pf_strings_new();

    /* A home that goes away under a daemon takes its settings along, which is not removing them. */
    const GError *no_home = pf_inputs_read(setup->inputs, home->folder, PF_READ_PLACE)->error;
    if (no_home && first) {
        pf_error_set(&setup->error, PF_ERROR_FAILED, "the home %s: %s; prismfacet init makes one",
                     home->folder,
                     no_home->code == PF_ERROR_NOT_FOUND ? "no such folder" : no_home->message);
        return setup;
    }
    g_autofree char *path = pf_path_expand(home->folder, PF_SETTINGS_FILE);
    Format format = {PF_SETTINGS_FILE, parse_settings, !no_home, false};
    PfSettings *settings = setup->settings = load_file(home, setup, &format, path, &setup->error);
    if (!settings)
        return setup;

    setup->bounds = pf_bounds_new(setup->inputs, home->folder);
    PF_EACH_STRING (root, settings->roots) {
        g_autofree char *folder = pf_path_expand(home->folder, root);
        pf_bounds_add_root(setup->bounds, setup->inputs, folder);
    }
    load_for_agent(home, setup, &settings->all);
    PF_EACH (char, agent, pf_id_table_ids(settings->agents))
        load_for_agent(home, setup, pf_id_table_get(settings->agents, agent));
    return setup;
}
