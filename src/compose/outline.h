/* What a build needs to know of a file's markup, found once per version. Private to compose/. */
#pragma once

#include "compose/markdown.h"
#include "source/file.h"

/* The pointers here lead into the file's prompt text. */
typedef struct {
    const char *line;
    const char *tag; /* the "<!--" */
    char *path;
    bool in_list;
} PfInclude;

typedef struct {
    GPtrArray *includes;  /* of PfInclude: those that take effect, in order */
    const char *conflict; /* the start of an unresolved merge, or NULL */
    PfOpenBlock open;
} PfOutline;

/* Borrowed from `file`, which must have a prompt text. */
const PfOutline *pf_outline_of(PfFile *file);

/* Returns the length of the "{{prismfacet.NAME}}" at `at`, and a new NAME; or 0 if it is none. */
size_t pf_parse_variable(const char *at, char **name);

#define PF_CONFLICT "it holds both sides of an unresolved merge"
