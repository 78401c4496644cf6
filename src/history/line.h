/* A record as JSON. */
#pragma once

#include "history/history.h"

/* For a list: without the text, of which it needs only the size. */
cJSON *pf_record_summary(const PfRecord *record, size_t text_bytes);

/* Its line in a .jsonl file. The length is stored, so a change to the line needs a migration. */
PfText *pf_record_line(const PfRecord *record);
size_t pf_record_line_bytes(const PfRecord *record);
