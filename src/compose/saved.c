/* The account is part of conversations.db: a change to it needs a new version of that. */
#include "compose/saved.h"

bool pf_build_is_whole(const PfBuild *base)
{
    PF_EACH (PfPart, part, base->parts)
        if (part->status == PF_PART_MARKER || part->status == PF_PART_TRIMMED)
            return false;
    return base->chars && !base->problems->len && !base->over_budget;
}

static void save_part(cJSON *item, const PfPart *part)
{
    pf_json_put(item, "section", pf_section_name(part->section));
    pf_json_put(item, "name", part->name);
    pf_json_put(item, "path", part->path);
    cJSON_AddBoolToObject(item, "inWorkspace", part->in_workspace);
    pf_json_put_int(item, "offset", (int64_t)part->offset);
    pf_json_put_int(item, "bytes", (int64_t)part->bytes);
    cJSON *files = cJSON_AddArrayToObject(item, "files");
    PF_EACH (PfFile, file, part->files) {
        cJSON *source = pf_json_append(files);
        pf_json_put(source, "path", file->path);
        cJSON_AddStringToObject(source, "real", file->real); /* byte for byte, even if no UTF-8 */
        pf_json_put(source, "sha256", pf_file_digest(file)->hex);
    }
}

char *pf_build_save(const PfBuild *base)
{
    g_autoptr(cJSON) account = cJSON_CreateObject();
    pf_json_put(account, "promptHash", base->hash.hex);
    pf_json_put(account, "layout", base->layout);
    pf_build_put_trials(base, account);
    cJSON *parts = cJSON_AddArrayToObject(account, "parts");
    PF_EACH (PfPart, part, base->parts)
        if (part->bytes)
            save_part(pf_json_append(parts), part);
    return cJSON_PrintUnformatted(account);
}

static const char *string_in(const cJSON *object, const char *key)
{
    const char *value = pf_json_string(object, key);
    return value ? value : "";
}

static bool load_part(PfBuild *base, const cJSON *item, size_t *end)
{
    PfSectionKind kind = PF_SECTION_HEADER;
    while (kind < PF_SECTION_WORKSPACE &&
           !g_str_equal(pf_section_name(kind), string_in(item, "section")))
        kind++;
    PfPart *part = pf_build_add_part(base, kind, string_in(item, "name"));
    part->path = g_strdup(pf_json_string(item, "path"));
    part->in_workspace = pf_json_flag(item, "inWorkspace");
    part->offset = (size_t)pf_json_int(item, "offset");
    part->bytes = (size_t)pf_json_int(item, "bytes");
    if (part->offset < *end || part->offset > base->text->len ||
        part->bytes > base->text->len - part->offset)
        return false;
    *end = part->offset + part->bytes;
    part->chars = pf_count_chars(base->text->str + part->offset, part->bytes);

    const cJSON *source;
    cJSON_ArrayForEach (source, pf_json_get(item, "files")) {
        PfFile *file = pf_file_new(string_in(source, "path"), PF_READ_SOURCE);
        file->real = g_strdup(string_in(source, "real"));
        g_ptr_array_add(part->files, file);
        g_hash_table_add(base->used, g_strdup(file->real));
        if (!g_strlcpy(file->digest.hex, string_in(source, "sha256"), sizeof file->digest.hex))
            return false;
    }
    return true;
}

PfBuild *pf_build_load(const char *account, PfText *text, const PfBuild *current)
{
    g_autoptr(cJSON) json = cJSON_Parse(account);
    if (!text->len)
        return NULL;
    pf_auto(PfBuild) base =
        pf_build_new(current->agent, current->home, string_in(json, "layout"), NULL);
    g_ptr_array_unref(base->routes);
    base->routes = g_ptr_array_ref(current->routes);
    base->earlier = true;
    base->versions_noted = true;
    base->text = pf_ref(text);
    base->chars = pf_count_chars(text->str, text->len);
    base->hasher = pf_hasher_new();
    pf_hasher_add(&base->hasher, text->str, text->len - 1);
    base->hash = pf_hasher_end(base->hasher, text->str + text->len - 1, 1);

    g_auto(GStrv) trials = pf_json_to_strv(pf_json_get(json, "trials"));
    PF_EACH_STRING (trial, trials)
        pf_build_add_trial(base, trial);
    size_t end = 0;
    const cJSON *item;
    cJSON_ArrayForEach (item, pf_json_get(json, "parts"))
        if (!load_part(base, item, &end))
            return NULL;
    return g_str_equal(base->hash.hex, string_in(json, "promptHash")) ? g_steal_pointer(&base)
                                                                      : NULL;
}
