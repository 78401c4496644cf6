#include "config/members.h"

#include "base/digest.h"
#include "base/ids.h"

static void members_clear(void *data)
{
    g_strfreev(((PfMembers *)data)->agents);
}

PfMembers *pf_members_new(char *const *agents, int percent, bool promoting)
{
    PfMembers *members = pf_new(PfMembers, members_clear);
    *members =
        (PfMembers){agents ? g_strdupv((char **)agents) : g_new0(char *, 1), percent, promoting};
    return members;
}

static bool check_agents(const PfJson *json, const cJSON *list, GError **error)
{
    if (list && !cJSON_IsArray(list))
        return pf_json_fail(json, list, error, "expected a list of ids for \"agents\"");
    const cJSON *id;
    cJSON_ArrayForEach (id, list) {
        g_autoptr(GError) fault = NULL;
        if (!cJSON_IsString(id))
            return pf_json_fail(json, id, error, "expected an id in quotes in \"agents\"");
        if (!pf_check_id("agent", id->valuestring, &fault))
            return pf_json_fail(json, id, error, "%s", fault->message);
    }
    return true;
}

static bool is_percentage(const cJSON *node)
{
    return cJSON_IsNumber(node) && node->valueint >= 0 && node->valueint <= 100 &&
           node->valuedouble == node->valueint;
}

static bool check_document(const PfJson *json, GError **error)
{
    static const char *const keys[] = {"agents", "percent", "promoting", NULL};
    const cJSON *percent = pf_json_get(json->root, "percent");
    const cJSON *promoting = pf_json_get(json->root, "promoting");
    if (!pf_json_check_keys(json, json->root, keys, error))
        return false;
    if (percent && !is_percentage(percent))
        return pf_json_fail(json, percent, error,
                            "expected a whole number from 0 to 100 for \"percent\"");
    if (promoting && !cJSON_IsBool(promoting))
        return pf_json_fail(json, promoting, error, "expected true or false for \"promoting\"");
    return check_agents(json, pf_json_get(json->root, "agents"), error);
}

PfMembers *pf_members_parse(const char *name, const PfText *text, GError **error)
{
    g_auto(PfJson) json = {0};
    if (!pf_json_parse_object(&json, name, text, error) || !check_document(&json, error))
        return NULL;
    g_auto(GStrv) agents = pf_json_to_strv(pf_json_get(json.root, "agents"));
    return pf_members_new(agents, (int)pf_json_int(json.root, "percent"),
                          pf_json_flag(json.root, "promoting"));
}

PfText *pf_members_print(const PfMembers *members)
{
    g_autoptr(cJSON) root = cJSON_CreateObject();
    pf_json_put_strv(root, "agents", members->agents);
    pf_json_put_int(root, "percent", members->percent);
    if (members->promoting)
        cJSON_AddTrueToObject(root, "promoting");
    return pf_json_print(root, true);
}

/* From 0 to 99. To change this would move agents between trials that are under way. */
static int place_of(const char *trial, const char *agent)
{
    g_autofree char *id = g_utf8_casefold(agent, -1);
    g_autofree char *key = g_strconcat(trial, "/", id, NULL);
    PfDigest digest = pf_digest(key, strlen(key));
    digest.hex[16] = '\0';
    return (int)(g_ascii_strtoull(digest.hex, NULL, 16) % 100);
}

bool pf_members_include(const PfMembers *members, const char *trial, const char *agent)
{
    PF_EACH_STRING (pattern, members->agents)
        if (pf_id_fits_pattern(pattern, agent))
            return true;
    return members->percent && place_of(trial, agent) < members->percent;
}
