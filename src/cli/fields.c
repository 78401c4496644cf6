#include "cli/cli.h"

cJSON *pf_run_agents_set(PfCall *call, GError **error)
{
    return pf_fail_null(error, PF_ERROR_FAILED, "not built yet");
}

void pf_print_agents_set(PfReport *out, const cJSON *report)
{
}
