/*
 * The ids of agents and sessions. Gateways change the letter case of an agent's id, so where a file
 * lacks the exact id, the one that differs only in case stands for it.
 */
#pragma once

#include "base/strings.h"

/* Whether `id` can name a folder of the mount. `what` is "agent" or "session". */
bool pf_check_id(const char *what, const char *id, GError **error);

/* pf_fits_pattern(), in any letter case. */
bool pf_id_fits_pattern(const char *pattern, const char *id);

/* Shared values by agent id, as one file has them. A shared value, immutable once filled. */
typedef struct PfIdTable PfIdTable;

PfIdTable *pf_id_table_new(void);
/* Takes `value`, which may be NULL. */
void pf_id_table_add(PfIdTable *table, const char *id, void *value);

/* The table's own spelling of `id`, and its value. Both are borrowed, or NULL. */
const char *pf_id_table_spelling(const PfIdTable *table, const char *id);
void *pf_id_table_get(const PfIdTable *table, const char *id);
/* The ids, in the order of adding. Borrowed. */
const GPtrArray *pf_id_table_ids(const PfIdTable *table);

/* Appends a warning for each id that `file` spells in two ways. */
void pf_id_table_warn(const PfIdTable *table, const char *file, GPtrArray *warnings);
