#include "compose/layout.h"

#include "base/json.h"

static const char *const names[] = {
    [PF_SECTION_HEADER] = "header",
    [PF_SECTION_RULES] = "rules",
    [PF_SECTION_WORKSPACE] = "workspace",
    [PF_SECTION_PROJECTS] = "projects",
    [PF_SECTION_HISTORY] = "history",
    [PF_SECTION_MEMORY] = "memory",
    [PF_SECTION_SUMMARY] = "summary",
    [PF_SECTION_INPUT] = "input",
    NULL,
};

const char *pf_section_name(PfSectionKind kind)
{
    return names[kind];
}

static void section_free(void *data)
{
    g_strfreev(((PfSection *)data)->files);
    g_free(data);
}

static bool read_workspace(const PfJson *json, const cJSON *node, PfSection *section,
                           GError **error)
{
    const cJSON *required = pf_json_get(node, "required");
    section->files = pf_json_to_strv(pf_json_get(node, "file"));
    section->required = cJSON_IsTrue(required);
    if (!section->files || !section->files[0] || g_strv_contains((const char **)section->files, ""))
        return pf_json_fail(json, node, error, "a workspace section needs a \"file\"");
    return !required || cJSON_IsBool(required) ||
           pf_json_fail(json, required, error, "expected true or false for \"required\"");
}

static bool read_section(const PfJson *json, const cJSON *node, bool in_turn, PfSection *section,
                         GError **error)
{
    const char *name = cJSON_IsObject(node) ? pf_json_string(node, "section") : NULL;
    if (!name)
        return pf_json_fail(json, node, error, "expected an object like {\"section\": \"rules\"}");
    while (names[section->kind] && !g_str_equal(names[section->kind], name))
        section->kind++;
    if (!names[section->kind]) {
        g_autofree char *hint = pf_suggest(name, names);
        return pf_json_fail(json, node->child, error, "unknown section \"%.64s\"%s", name, hint);
    }
    if (section->kind != PF_SECTION_RULES && in_turn != (section->kind >= PF_SECTION_PROJECTS))
        return pf_json_fail(json, node->child, error, "the section \"%s\" belongs in \"%s\"", name,
                            in_turn ? "base" : "turn");

    bool is_file = section->kind == PF_SECTION_WORKSPACE;
    const char *keys[] = {"section", is_file ? "file" : NULL, "required", NULL};
    return pf_json_check_keys(json, node, keys, error) &&
           (!is_file || read_workspace(json, node, section, error));
}

static bool read_sections(const PfJson *json, const char *key, GPtrArray *sections, GError **error)
{
    const cJSON *list = pf_json_get(json->root, key);
    bool in_turn = g_str_equal(key, "turn");
    if (!cJSON_IsArray(list) && (list || !in_turn))
        return pf_json_fail(json, list ? list : json->root, error,
                            "expected a list of sections for \"%s\"", key);
    const cJSON *node;
    cJSON_ArrayForEach (node, list) {
        PfSection *section = g_new0(PfSection, 1);
        g_ptr_array_add(sections, section);
        if (!read_section(json, node, in_turn, section, error))
            return false;
    }
    return true;
}

static void layout_clear(void *data)
{
    PfLayout *layout = data;
    g_ptr_array_unref(layout->base);
    g_ptr_array_unref(layout->turn);
}

PfLayout *pf_layout_parse(const char *name, const PfText *text, GError **error)
{
    g_auto(PfJson) json = {0};
    pf_auto(PfLayout) layout = pf_new(PfLayout, layout_clear);
    layout->base = g_ptr_array_new_with_free_func(section_free);
    layout->turn = g_ptr_array_new_with_free_func(section_free);
    bool ok = pf_json_parse_object(&json, name, text, error) &&
              pf_json_check_keys(&json, json.root, (const char *[]){"base", "turn", NULL}, error) &&
              read_sections(&json, "base", layout->base, error) &&
              read_sections(&json, "turn", layout->turn, error);
    return ok ? g_steal_pointer(&layout) : NULL;
}
