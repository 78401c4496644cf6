/*
 * The ego file, which says what each agent is. Each of the settings' ego fields is a router.
 *
 *     {"agent-scope": {"ada": {"role": "developer", "position": ["lead", "mentor"]}}}
 */
#pragma once

#include "base/ids.h"
#include "base/text.h"

typedef struct PfEgo PfEgo; /* a shared, immutable value */

/* What one field of one agent holds. All is borrowed from the PfEgo. */
typedef struct {
    char **keys;       /* NULL if there are none */
    const char *fault; /* why the file's value is of no use, or NULL */
    bool lost;         /* there is a fault, and no last good value in `keys` */
} PfEgoValue;

/*
 * Reads `fields` from the text of an ego file; a `text` of NULL has no agents. One wrong entry does
 * not fail the rest: it takes its value from `last_good`, which may be NULL.
 */
PfEgo *pf_ego_parse(const char *name, const PfText *text, char *const *fields,
                    const PfEgo *last_good, GError **error);

/* Whether any entry is wrong. */
bool pf_ego_has_faults(const PfEgo *ego);
/* An ego file that has the last good value in place of each wrong one. */
PfText *pf_ego_print(const PfEgo *ego);

PfEgoValue pf_ego_get(const PfEgo *ego, const char *agent, const char *field);
const PfIdTable *pf_ego_agents(const PfEgo *ego);
/* What is probably a mistake, such as a misspelt field. Borrowed. */
const GPtrArray *pf_ego_warnings(const PfEgo *ego);
