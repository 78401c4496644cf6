#include "compose/build.h"

#include "base/path.h"

static const char *const status_names[] = {
    [PF_PART_INCLUDED] = "included", [PF_PART_TRIMMED] = "trimmed",   [PF_PART_MARKER] = "marker",
    [PF_PART_EMPTY] = "empty",       [PF_PART_REPEATED] = "repeated", [PF_PART_ABSENT] = "absent",
    [PF_PART_SKIPPED] = "skipped",   [PF_PART_DROPPED] = "dropped",
};

static void part_free(void *data)
{
    PfPart *part = data;
    g_free(part->name);
    g_free(part->path);
    g_free(part->reason);
    g_free(part->remark);
    g_ptr_array_unref(part->files);
    g_clear_pointer(&part->empty_files, g_ptr_array_unref);
    pf_unref(part->text);
    g_free(part);
}

PfPart *pf_build_add_part(PfBuild *build, PfSectionKind section, const char *name)
{
    PfPart *part = g_new0(PfPart, 1);
    part->section = section;
    part->name = g_strdup(name);
    part->files = g_ptr_array_new_with_free_func(pf_unref);
    g_ptr_array_add(build->parts, part);
    return part;
}

void pf_build_add_trial(PfBuild *build, const char *name)
{
    if (!build->trials)
        build->trials = pf_strings_new();
    pf_strings_add(build->trials, "%s", name);
    pf_strings_sort_unique(build->trials);
}

void pf_build_put_trials(const PfBuild *build, cJSON *json)
{
    pf_json_put_strv(json, "trials",
                     build->trials ? (char **)build->trials->pdata : (char *[]){NULL});
}

GPtrArray *pf_part_all_files(const PfPart *part)
{
    GPtrArray *files = g_ptr_array_new();
    g_ptr_array_extend(files, part->files, NULL, NULL);
    if (part->empty_files)
        g_ptr_array_extend(files, part->empty_files, NULL, NULL);
    return files;
}

static void build_clear(void *data)
{
    PfBuild *build = data;
    pf_unref(build->base);
    g_free(build->agent);
    g_free(build->home);
    g_free(build->layout);
    g_ptr_array_unref(build->routes);
    g_ptr_array_unref(build->parts);
    g_clear_pointer(&build->trials, g_ptr_array_unref);
    g_ptr_array_unref(build->problems);
    g_free(build->over_budget);
    g_hash_table_unref(build->used);
    pf_unref(build->topics);
    pf_unref(build->text);
}

PfBuild *pf_build_new(const char *agent, const char *home, const char *layout, PfBuild *base)
{
    PfBuild *build = pf_new(PfBuild, build_clear);
    *build = (PfBuild){
        .base = pf_ref(base),
        .agent = g_strdup(agent),
        .home = g_strdup(home),
        .layout = g_strdup(layout),
        .routes = pf_routes_new(),
        .parts = g_ptr_array_new_with_free_func(part_free),
        .problems = pf_strings_new(),
        .used = pf_table_new(NULL),
    };
    for (guint i = 0; base && base->trials && i < base->trials->len; i++)
        pf_build_add_trial(build, base->trials->pdata[i]);
    return build;
}

/* A shipped text has no path of its own in the part, and none on this host in the record. */
static const char *path_of(const PfBuild *build, const PfPart *part, const PfFile *file)
{
    return part->path ? pf_path_shorten(build->home, file->path) : "(shipped) HEADER.md";
}

cJSON *pf_build_sources(const PfBuild *build)
{
    cJSON *sources = build->base ? pf_build_sources(build->base) : cJSON_CreateArray();
    PF_EACH (PfPart, part, build->parts) {
        for (guint i = 0; part->bytes && i < part->files->len; i++) {
            cJSON *source = pf_json_append(sources);
            pf_json_put(source, "path", path_of(build, part, part->files->pdata[i]));
            pf_json_put(source, "sha256", pf_file_digest(part->files->pdata[i])->hex);
        }
    }
    return sources;
}

static void add_routes(cJSON *routers, const PfBuild *build)
{
    if (build->base)
        add_routes(routers, build->base);
    PF_EACH (PfRoute, route, build->routes) {
        cJSON *router = pf_json_append(routers);
        pf_json_put(router, "name", route->router);
        cJSON_AddBoolToObject(router, "turn", build->base != NULL);
        pf_json_put(router, "error", route->failure);
        cJSON *keys = cJSON_AddArrayToObject(router, "keys");
        PF_EACH (PfMatch, match, route->matches) {
            cJSON *key = pf_json_append(keys);
            pf_json_put(key, "key", match->key);
            g_auto(GStrv) lines = pf_entries_lines(match->entries);
            pf_json_put_strv(key, "files", lines);
        }
    }
}

/* How far the count of lines has come through a prompt. */
typedef struct {
    const char *text;
    size_t offset;
    int64_t line;
} Cursor;

static int64_t line_at(Cursor *cursor, size_t offset)
{
    cursor->line +=
        (int64_t)pf_count_byte(cursor->text + cursor->offset, offset - cursor->offset, '\n');
    cursor->offset = offset;
    return cursor->line;
}

/* A workspace's text is private, and not every reader of a build may see it. */
static void add_front_matter(cJSON *blocks, const PfBuild *build, const PfPart *part)
{
    g_autoptr(GPtrArray) files = pf_part_all_files(part);
    PF_EACH (PfFile, file, files) {
        const PfText *text = file->origin.front_matter;
        if (!text)
            continue;
        cJSON *block = pf_json_append(blocks);
        size_t first = file->origin.matter_line;
        pf_json_put(block, "path", path_of(build, part, file));
        pf_json_put_int(block, "firstLine", (int64_t)first);
        pf_json_put_int(block, "lastLine",
                        (int64_t)(first + pf_count_byte(text->str, text->len, '\n')));
        pf_json_put(block, "text", part->in_workspace ? NULL : text->str);
    }
}

static void add_parts(cJSON *parts, const PfBuild *build, Cursor *cursor)
{
    if (build->base)
        add_parts(parts, build->base, cursor);
    PF_EACH (PfPart, part, build->parts) {
        cJSON *item = pf_json_append(parts);
        pf_json_put(item, "section", pf_section_name(part->section));
        pf_json_put(item, "name", part->name);
        pf_json_put(item, "path", part->path);
        pf_json_put(item, "status", status_names[part->status]);
        g_autofree char *reason = part->reason ? g_strjoin("; ", part->reason, part->remark, NULL)
                                               : g_strdup(part->remark);
        pf_json_put(item, "reason", reason);
        cJSON_AddBoolToObject(item, "turn", build->base != NULL);
        cJSON_AddBoolToObject(item, "byMessage", part->by_message);
        cJSON_AddBoolToObject(item, "inWorkspace", part->in_workspace);
        pf_json_put_int(item, "offset", (int64_t)part->offset);
        pf_json_put_int(item, "bytes", (int64_t)part->bytes);
        pf_json_put_int(item, "chars", (int64_t)part->chars);
        pf_json_put_int(item, "firstLine", part->bytes ? line_at(cursor, part->offset) : 0);
        pf_json_put_int(item, "lastLine",
                        part->bytes ? line_at(cursor, part->offset + part->bytes) : 0);
        cJSON *includes = cJSON_AddArrayToObject(item, "includes");
        for (guint i = 1; i < part->files->len; i++)
            pf_json_put(pf_json_append(includes), "path",
                        path_of(build, part, part->files->pdata[i]));
        add_front_matter(cJSON_AddArrayToObject(item, "frontMatter"), build, part);
    }
}

void pf_build_problems(const PfBuild *build, GPtrArray *problems)
{
    if (build->base)
        pf_build_problems(build->base, problems);
    pf_strings_extend(problems, build->problems);
    if (build->over_budget)
        pf_strings_add(problems, "%s", build->over_budget);
}

static void put_conversation(const PfBuild *build, cJSON *json)
{
    if (build->base && build->base->earlier)
        pf_json_put(json, "earlierBase", build->base->hash.hex);
    if (build->topics)
        cJSON_AddItemToObject(json, "carried", cJSON_Duplicate(build->topics->carried, true));
}

cJSON *pf_build_to_json(const PfBuild *build)
{
    cJSON *json = cJSON_CreateObject();
    g_autoptr(GPtrArray) problems = pf_strings_new();
    pf_build_problems(build, problems);

    pf_json_put(json, "agent", build->agent);
    pf_json_put(json, "layout", build->layout);
    pf_json_put(json, "promptHash", build->hash.hex);
    pf_json_put_int(json, "bytes", (int64_t)build->text->len);
    pf_json_put_int(json, "chars", (int64_t)build->chars);
    pf_json_put_int(json, "estimatedTokens", (int64_t)pf_estimate_tokens(build->chars));
    pf_build_put_trials(build, json);
    put_conversation(build, json);
    pf_json_put_strings(json, "problems", problems);
    add_routes(cJSON_AddArrayToObject(json, "routers"), build);
    add_parts(cJSON_AddArrayToObject(json, "parts"), build, &(Cursor){build->text->str, 0, 1});
    cJSON_AddItemToObject(json, "sourceDigest", pf_build_sources(build));
    pf_json_put_text(json, "compiledText", build->text);
    return json;
}

PfText *pf_build_public_text(const PfBuild *build, const char *separator)
{
    GString *text = g_string_new(NULL);
    PF_EACH (PfPart, part, build->parts)
        if (part->bytes && !part->in_workspace)
            g_string_append_len(g_string_append(text, text->len ? separator : ""),
                                build->text->str + part->offset, (gssize)part->bytes);
    return pf_text_take(g_string_append(text, text->len ? "\n" : ""));
}
