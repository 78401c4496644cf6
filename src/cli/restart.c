/* restart: has a mount's keeper run the program that is installed now. */
#include "base/mounts.h"
#include "cli/cli.h"
#include "fs/restarts.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* Root restarts every mount, and so never waits on one to learn whose it is. */
static bool may_restart(const PfMount *mount)
{
    struct stat top;
    if (geteuid() == 0)
        return true;
    return stat(mount->folder, &top) == 0 ? top.st_uid == geteuid() : errno != EACCES;
}

cJSON *pf_run_restart(PfCall *call, GError **error)
{
    bool all = pf_call_get(call, PF_OPT_ALL);
    if (all && call->args[0])
        return pf_fail_null(error, PF_ERROR_USAGE, "restart takes a DIR or --all, not both");
    g_autofree char *folder = all ? NULL : pf_find_mount(call, call->args[0], error);
    if (!all && !folder)
        return NULL;

    g_autoptr(GPtrArray) mounts = pf_mounts_read();
    g_autoptr(GHashTable) devices = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) restarted = pf_strings_new();
    PF_EACH (PfMount, mount, mounts) {
        g_autoptr(GError) failure = NULL;
        bool is_meant =
            all ? mount->ours && may_restart(mount) : mount == pf_mounts_find_ours(mounts, folder);
        if (!is_meant || !g_hash_table_add(devices, mount->device)) /* a bind mount of one before */
            continue;
        if (pf_restarts_ask(mount->device, &failure)) {
            pf_strings_add(restarted, "%s", mount->folder);
        } else {
            pf_complain("%s was not restarted: %s", mount->folder, failure->message);
            call->status = 1;
        }
    }
    cJSON *report = cJSON_CreateObject();
    pf_json_put_strings(report, "restarted", restarted);
    return report;
}

void pf_print_restart(PfReport *out, const cJSON *report)
{
    const cJSON *folder;
    cJSON_ArrayForEach (folder, pf_json_get(report, "restarted"))
        pf_report_line(out, PF_PLAIN, "Restarted %s", folder->valuestring);
}
