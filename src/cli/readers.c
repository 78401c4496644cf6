#include "cli/readers.h"

#include <unistd.h>

char *pf_describe_reader(const cJSON *record)
{
    const char *program = pf_json_string(record, "program");
    const char *via = pf_json_string(record, "via");
    uid_t uid = (uid_t)pf_json_int(record, "uid");
    if (!via)
        return g_strdup("");
    program = program ? program : "unknown";
    return uid == geteuid() ? g_strdup_printf("%s (%s)", program, via)
                            : g_strdup_printf("%s (%s, uid %u)", program, via, uid);
}
