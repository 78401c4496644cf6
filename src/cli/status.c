/* The commands that ask a running daemon: status and rules reload-routers. */
#include "cli/cli.h"
#include "fs/fs.h"

#include <fcntl.h>
#include <unistd.h>

#define REFUSALS_SHOWN 5

static bool check_alive(const char *folder, GError **error)
{
    return !pf_is_dead_mount(folder) ||
           pf_fail(error, PF_ERROR_FAILED,
                   "the daemon behind %s is dead; run prismfacet mount again", folder);
}

cJSON *pf_read_status(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, PF_CONTROL_FOLDER, "status.json", NULL);
    pf_auto(PfText) text =
        check_alive(folder, error) ? pf_read_argument(path, PF_MAX_DATA, error) : NULL;
    g_auto(PfJson) json = {0};
    if (!text || !pf_json_parse_object(&json, path, text, error))
        return NULL;
    pf_json_put(json.root, "mount", folder);
    return g_steal_pointer(&json.root);
}

cJSON *pf_run_status(PfCall *call, GError **error)
{
    g_autofree char *folder = pf_find_mount(call, call->args[0], error);
    return folder ? pf_read_status(folder, error) : NULL;
}

static bool is_ok(const cJSON *router)
{
    return g_strcmp0(pf_json_string(router, "state"), "ok") == 0;
}

static void print_routers(PfReport *out, const cJSON *routers)
{
    const cJSON *router;
    pf_report_table(out, "lllrrl", "ROUTER KIND STATE CALLS MEAN FILE");
    cJSON_ArrayForEach (router, routers) {
        const char *file = pf_json_string(router, "file");
        int64_t calls = pf_json_int(router, "calls");
        pf_report_cell(out, PF_PLAIN, "%s", pf_json_string(router, "name"));
        pf_report_cell(out, PF_DIM, "%s", pf_json_string(router, "kind"));
        pf_report_cell(out, is_ok(router) ? PF_GOOD : PF_BAD, "%s",
                       pf_json_string(router, "state"));
        pf_report_cell(out, PF_PLAIN, "%s", calls ? pf_word_count(calls).text : "-");
        pf_report_cell(out, PF_PLAIN, "%s%s",
                       calls ? pf_word_count(pf_json_int(router, "meanUs")).text : "-",
                       calls ? " µs" : "");
        pf_report_cell(out, PF_PLAIN, "%s", file ? file : "");
    }
    pf_report_table_end(out);

    cJSON_ArrayForEach (router, routers) {
        if (!pf_json_get(router, "lastError"))
            continue;
        pf_report_gap(out);
        pf_report_line(out, PF_WARN, "Last error of %s", pf_json_string(router, "name"));
        pf_report_line(out, PF_PLAIN, "  %s", pf_json_string(router, "lastError"));
        const char *log = pf_json_string(router, "log");
        g_auto(GStrv) lines = g_strsplit(log ? log : "", "\n", -1);
        PF_EACH_STRING (line, lines)
            pf_report_line(out, PF_DIM, "  | %s", line);
    }
}

void pf_print_status(PfReport *out, const cJSON *report)
{
    const cJSON *counters = pf_json_get(report, "counters");
    bool healthy = pf_json_flag(report, "healthy");
    pf_report_line(out, healthy ? PF_GOOD : PF_BAD, "%s is %s%s", pf_json_string(report, "mount"),
                   healthy ? "healthy" : "unhealthy",
                   pf_json_flag(report, "readOnly") ? " (read-only)" : "");
    pf_report_line(out, PF_DIM, "home  %s", pf_json_string(report, "home"));
    pf_report_line(out, PF_DIM, "state %s", pf_json_string(report, "state"));
    pf_report_line(out, PF_PLAIN, "%s, %s, %s; %s served since %s",
                   pf_word_plural(pf_json_int(counters, "agents"), "agent").text,
                   pf_word_plural(pf_json_int(counters, "rules"), "rule").text,
                   pf_word_plural(pf_json_int(counters, "sessions"), "session").text,
                   pf_word_plural(pf_json_int(counters, "served"), "prompt").text,
                   pf_word_time(pf_json_int(report, "startedMs")).text);
    if (pf_json_int(report, "restarts"))
        pf_report_line(out, PF_WARN, "%s of the daemon; the last time, %s",
                       pf_word_plural(pf_json_int(report, "restarts"), "restart").text,
                       pf_json_string(report, "lastRestartCause"));
    pf_report_list(out, PF_BAD, "Problems", pf_json_get(report, "problems"));
    pf_report_list(out, PF_WARN, "Warnings", pf_json_get(report, "warnings"));
    print_routers(out, pf_json_get(report, "routers"));
    pf_report_list(out, PF_WARN, "Unknown agents that were read (typos?)",
                   pf_json_get(report, "unknownAgents"));

    const cJSON *errors = pf_json_get(report, "errors");
    cJSON latest = {
        .child = cJSON_GetArrayItem(errors, MAX(cJSON_GetArraySize(errors) - REFUSALS_SHOWN, 0))};
    pf_report_list(out, PF_WARN, "Latest refusals", &latest);
}

static cJSON *reload_mount(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, PF_CONTROL_FOLDER, "reload", NULL);
    if (!check_alive(folder, error))
        return NULL;
    pf_autofd int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write(fd, "\n", 1) < 0) {
        pf_error_set_errno(error, "cannot reload through %s", path);
        return NULL;
    }
    return pf_read_status(folder, error);
}

/* The MCP server has routers of its own, so for it no mount is no failure. */
cJSON *pf_run_reload(PfCall *call, GError **error)
{
    g_autoptr(GPtrArray) folders = pf_mounts_of_home(call);
    g_autoptr(cJSON) status = NULL;
    if (call->service && !pf_service_reload_routers(call->service, error))
        return NULL;
    if (!folders->len && call->service)
        status = pf_service_status(call->service);
    else if (!folders->len)
        g_ptr_array_add(folders, pf_find_mount(call, NULL, error));
    PF_EACH (char, folder, folders) {
        pf_set(&status, reload_mount(folder, error), cJSON_Delete);
        if (!status)
            break;
    }
    if (!status)
        return NULL;

    cJSON *report = cJSON_CreateObject();
    cJSON *routers = cJSON_DetachItemFromObject(status, "routers");
    bool healthy = true;
    for (cJSON *router = routers->child; router; router = router->next) {
        healthy &= is_ok(router);
        cJSON_DeleteItemFromObject(router, "log"); /* an MCP caller must see no chat text */
    }
    cJSON_AddBoolToObject(report, "healthy", healthy);
    pf_json_put_strings(report, "mounts", folders);
    cJSON_AddItemToObject(report, "routers", routers);
    return report;
}

void pf_print_reload(PfReport *out, const cJSON *report)
{
    g_autofree char *mounts = pf_report_join(pf_json_get(report, "mounts"));
    pf_report_line(out, PF_PLAIN, "Reloaded the routers%s%s",
                   *mounts ? " of " : "; nothing is mounted", mounts);
    print_routers(out, pf_json_get(report, "routers"));
}
