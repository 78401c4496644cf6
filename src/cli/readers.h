/* How reports name the reader of a prompt. */
#pragma once

#include "base/json.h"

/* Such as "cat (mount)", with the uid if that is not ours. Empty if `record` names no reader. */
char *pf_describe_reader(const cJSON *record);
