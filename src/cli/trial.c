#include "cli/cli.h"

cJSON *pf_run_trial_start(PfCall *call, GError **error)
{
    return pf_fail_null(error, PF_ERROR_FAILED, "not built yet");
}

cJSON *pf_run_trial_set(PfCall *call, GError **error)
{
    return pf_fail_null(error, PF_ERROR_FAILED, "not built yet");
}

cJSON *pf_run_trial_list(PfCall *call, GError **error)
{
    return pf_fail_null(error, PF_ERROR_FAILED, "not built yet");
}

cJSON *pf_run_trial_stop(PfCall *call, GError **error)
{
    return pf_fail_null(error, PF_ERROR_FAILED, "not built yet");
}

cJSON *pf_run_trial_promote(PfCall *call, GError **error)
{
    return pf_fail_null(error, PF_ERROR_FAILED, "not built yet");
}

void pf_print_trial_start(PfReport *out, const cJSON *report)
{
}

void pf_print_trials(PfReport *out, const cJSON *report)
{
}

void pf_print_trial_promote(PfReport *out, const cJSON *report)
{
}
