/* Who reads a prompt. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* The strings are borrowed. */
typedef struct {
    uid_t uid;
    const char *via; /* "mount", "ask", "render", "exec", "hook" or "mcp" */
    const char
        *program; /* the name or path of the one that gets the text, or NULL to go by `pid` */
    pid_t pid;    /* of that program or one of its threads; 0 if it is unknown */
} PfReader;

typedef struct {
    char text[64];
} PfProgramName;

/* The name of the reader's program, such as "cat": printable, and empty if it is unknown. */
PfProgramName pf_reader_program(const PfReader *reader);

/* For a command that hands the text to the program that started it. */
PfReader pf_reader_parent(const char *via);
