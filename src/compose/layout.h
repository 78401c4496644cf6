/* A layout: which sections a prompt has, and in what order. */
#pragma once

#include "base/text.h"

typedef enum {
    PF_SECTION_HEADER,
    PF_SECTION_RULES,
    PF_SECTION_WORKSPACE,
    PF_SECTION_PROJECTS,
    PF_SECTION_HISTORY,
    PF_SECTION_MEMORY,
    PF_SECTION_SUMMARY,
    PF_SECTION_INPUT,
} PfSectionKind;

typedef struct {
    PfSectionKind kind;
    char **files; /* a workspace file's names; the first that exists is used */
    bool required;
} PfSection;

/* A shared, immutable value. */
typedef struct {
    GPtrArray *base; /* of PfSection */
    GPtrArray *turn;
} PfLayout;

PfLayout *pf_layout_parse(const char *name, const PfText *text, GError **error);

/* As a layout file writes it. */
const char *pf_section_name(PfSectionKind kind);
