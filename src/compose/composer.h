/* The state of one pf_compose(), and the steps that its files share. Private to compose/. */
#pragma once

#include "compose/compose.h"
#include "compose/outline.h"

typedef struct {
    const PfRecipe *recipe;
    PfBuild *build;
    const char *workspace; /* real path, or NULL */
    size_t size;           /* bytes of rule text so far, to stop early past the limit */
} PfComposer;

/* A file that was read for a part. */
typedef struct {
    PfFile *file;
    const PfFile *original; /* what the path led to: `file`, unless that is a stand-in */
    const PfText *text;     /* NULL if it cannot be used */
    PfPlacement placement;  /* of the original */
    GError *error;
} PfRead;

void pf_read_clear(PfRead *read);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfRead, pf_read_clear)

/* composer.c */
/* Gives the stand-in, if a trial of the agent has one for the file that `path` leads to. */
PfRead pf_composer_read(PfComposer *composer, const char *path, PfConfinement demanded);
/* Makes `read` a source of `part`. If it is empty or repeated, returns that status instead. */
PfPartStatus pf_composer_take(PfComposer *composer, PfPart *part, const PfRead *read);
/* Sets the status, and adds to the reason. */
void pf_part_note(PfPart *part, PfPartStatus status, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Adds to what `explain` says of the part, and `check` does not repeat. */
void pf_part_remark(PfPart *part, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends one line, without its newline, that starts with "[prismfacet: ". */
void pf_append_marker(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Makes such a line the whole text of `part`. */
void pf_part_mark(PfPart *part, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends the marker for a file that cannot be used, and notes the problem. */
void pf_composer_lose(PfComposer *composer, PfPart *part, GString *out, const char *name,
                      const PfRead *read);

/* expand.c: appends the text of a rule file or header, with its includes and variables. */
void pf_expand(PfComposer *composer, PfPart *part, const PfRead *read, GString *out);

/* One for each kind of section. */
typedef void PfSectionFunc(PfComposer *composer, const PfSection *section);
PfSectionFunc pf_add_header, pf_add_rules;                                 /* rulefiles.c */
PfSectionFunc pf_add_workspace_file, pf_add_projects;                      /* workspace.c */
PfSectionFunc pf_add_history, pf_add_memory, pf_add_summary, pf_add_input; /* chat.c */

/* expand.c: closes the fence or comment that `block` says is open at the end of `out`. */
void pf_close_block(PfPart *part, const PfOpenBlock *block, GString *out);

/* budget.c */
void pf_fit_budget(PfComposer *composer);

/* trim.c: `text` cut to `limit` characters, a marker included, or NULL if it fits as it is. */
PfText *pf_trim(const PfText *text, size_t limit);
