#include "cli/cli.h"

cJSON *pf_run_restore(PfCall *call, GError **error)
{
    return pf_fail_null(error, PF_ERROR_FAILED, "not built yet");
}

void pf_print_restore(PfReport *out, const cJSON *report)
{
}
