/* From matched rules and a reader to a build. The same inputs always give the same bytes. */
#pragma once

#include "compose/build.h"
#include "compose/trial.h"
#include "compose/turn.h"
#include "rules/choice.h"
#include "source/confine.h"

#define PF_HEADER_FILE "prompts/HEADER.md"

/* All is borrowed, and paths are absolute. */
typedef struct {
    const char *agent;
    const char *home;
    const char *layout_name;
    const PfLayout *layout;
    const char *workspace; /* or NULL */
    const char *separator;
    size_t max_file_chars;
    size_t max_chars; /* 0 for no budget */
    size_t history_window;
    const PfBounds *bounds;
    PfInputs *inputs;  /* every file is read through this */
    GPtrArray *routes; /* of PfRoute, in order; for a turn, only its own */
    GArray *choices;   /* of PfChoice: what becomes of each entry */
    PfBuild *base;     /* for a turn */
    const PfTurn *turn;
    PfTopics *topics;        /* NULL unless mentions stay in force */
    const char *amnesia;     /* why the conversation's past could not be read, or NULL */
    const GPtrArray *trials; /* of PfTrial, or NULL; the first with a stand-in for a file wins */
} PfRecipe;

/* Trouble with a file becomes a marker or a note in the build. Only PF_MAX_PROMPT makes it fail. */
PfBuild *pf_compose(const PfRecipe *recipe, GError **error);
