#include "snapshot/egofile.h"

#include "base/json.h"
#include "base/path.h"
#include "rules/lines.h"

#define LAST_TEXT "ego text"
#define LAST_PATH "ego path"

static void ego_file_clear(void *data)
{
    PfEgoFile *file = data;
    pf_unref(file->inputs);
    pf_unref(file->ego);
    g_free(file->fault);
}

static void keep(PfHome *home, const char *path, PfText *text)
{
    pf_auto(PfText) where = pf_text_new(path, strlen(path));
    pf_last_good_keep(home->last_good, LAST_TEXT, text);
    pf_last_good_keep(home->last_good, LAST_PATH, where);
}

/* An ego file made of the keys that 0.1 kept for each agent and field. */
static PfText *recall_old_keys(PfHome *home, char *const *fields)
{
    g_autoptr(cJSON) root = cJSON_CreateObject();
    cJSON *scope = cJSON_AddObjectToObject(root, "agent-scope");
    g_autoptr(GHashTable) agents = pf_table_new(NULL);
    PF_EACH_STRING (field, fields) {
        g_autofree char *prefix = g_strdup_printf("keys %s ", field);
        g_autoptr(GPtrArray) names = pf_last_good_keys(home->last_good, prefix);
        PF_EACH (char, name, names) {
            const char *id = name + strlen(prefix);
            pf_auto(PfText) lines = NULL;
            pf_last_good_recall(home->last_good, name, &lines);
            g_auto(GStrv) keys = lines ? pf_lines_split(lines->str, lines->len) : NULL;
            if (!g_hash_table_contains(agents, id))
                g_hash_table_insert(agents, g_strdup(id), cJSON_AddObjectToObject(scope, id));
            pf_json_put_strv(g_hash_table_lookup(agents, id), field, keys);
        }
    }
    return pf_json_print(root, false);
}

/* 0.1 kept the file once for each field, as an input of that field's router. */
static void migrate(PfHome *home, const char *path, char *const *fields)
{
    pf_auto(PfText) text = NULL;
    PF_EACH_STRING (field, fields) {
        g_autofree char *key = g_strjoin(" ", "input", field, path, NULL);
        if (!text)
            pf_last_good_recall(home->last_good, key, &text);
    }
    pf_auto(PfText) keys = text ? recall_old_keys(home, fields) : NULL;
    pf_auto(PfEgo) answers = keys ? pf_ego_parse(path, keys, fields, NULL, NULL) : NULL;
    pf_auto(PfEgo) ego = text ? pf_ego_parse(path, text, fields, answers, NULL) : NULL;
    pf_auto(PfText) whole = ego ? pf_ego_print(ego) : NULL;
    if (whole)
        keep(home, path, whole);
}

/* The last good form, or NULL. `*same_path` says whether it was read from `path`. */
static PfEgo *recall(PfHome *home, const char *path, char *const *fields, bool *same_path)
{
    pf_auto(PfText) text = NULL;
    pf_auto(PfText) where = NULL;
    if (!pf_last_good_recall(home->last_good, LAST_PATH, &where)) {
        migrate(home, path, fields);
        pf_last_good_recall(home->last_good, LAST_PATH, &where);
    }
    *same_path = where && g_str_equal(where->str, path);
    return pf_last_good_recall(home->last_good, LAST_TEXT, &text) && text
               ? pf_ego_parse(path, text, fields, NULL, NULL)
               : NULL;
}

/* A file that the settings name must exist. So must the default one, once it has had agents. */
static char *fault_of_absence(const PfSettings *settings, const char *path, bool had_agents)
{
    if (!had_agents && !pf_settings_give(settings, "ego"))
        return NULL;
    return g_strdup_printf("%s: no such file (for an ego file with no agents, write {} to it)",
                           path);
}

PfEgoFile *pf_ego_file_load(PfHome *home, const PfSettings *settings)
{
    char *const *fields = settings->ego_fields;
    g_autofree char *path = pf_path_expand(home->folder, settings->ego);
    PfEgoFile *file = pf_new(PfEgoFile, ego_file_clear);
    file->inputs = pf_inputs_new(home->sources);
    if (!fields[0]) {
        file->ego = pf_ego_parse(path, NULL, fields, NULL, NULL);
        return file;
    }

    PfFile *read = pf_inputs_read(file->inputs, path, PF_READ_DATA);
    g_autoptr(GError) fault = NULL;
    PfText *text = pf_file_decoded(read, &fault);
    g_prefix_error(&fault, "%s: ", path);
    file->ego = text ? pf_ego_parse(path, text, fields, NULL, &fault) : NULL;
    if (file->ego && !pf_ego_has_faults(file->ego)) {
        keep(home, path, text);
        return file;
    }

    bool same_path;
    pf_auto(PfEgo) good = recall(home, path, fields, &same_path);
    if (file->ego) {
        pf_set(&file->ego, pf_ego_parse(path, text, fields, good, NULL), pf_unref);
        pf_auto(PfText) mended = pf_ego_print(file->ego);
        keep(home, path, mended);
        return file;
    }
    bool had_agents = good && same_path && pf_id_table_ids(pf_ego_agents(good))->len;
    file->fault = pf_file_is_missing(read) ? fault_of_absence(settings, path, had_agents)
                                           : g_strdup(fault->message);
    file->ego = file->fault ? pf_ref(good) : pf_ego_parse(path, NULL, fields, NULL, NULL);
    if (!file->fault)
        keep(home, path, NULL);
    return file;
}
