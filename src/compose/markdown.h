/* Where a text has code and comments, and what it leaves open. Private to compose/. */
#pragma once

#include "base/text.h"

typedef enum {
    PF_IN_PROSE,
    PF_IN_LIST,
    PF_IN_SPAN, /* of code */
    PF_IN_INDENTED_CODE,
    PF_IN_FENCE,
    PF_IN_COMMENT, /* but for its "<", which counts as what is around it */
} PfMarkup;

/* The PfMarkup of each byte of `text`, to be freed. */
uint8_t *pf_markdown_map(const PfText *text);

/* A code fence or an HTML comment that is still open at the end of a text. */
typedef struct {
    char *opening; /* a line that opens one like it; NULL if nothing is open */
    char *closing; /* what closes it, to go on a new line */
    char *margin;  /* what each line inside starts with, in a list or a quote */
    size_t offset; /* of the line that opened it */
    bool is_comment;
} PfOpenBlock;

PfOpenBlock pf_markdown_open_block(const PfText *text);
void pf_open_block_clear(PfOpenBlock *block);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfOpenBlock, pf_open_block_clear)

/* The length of the white space, quote signs and list markers at the start of `line`. */
size_t pf_markdown_margin_length(const char *line);
/* That margin as the lines below it have it, with spaces for list markers. */
char *pf_markdown_margin(const char *line);

/* Whether there is anything in these bytes that could open or close a fence or a comment. */
bool pf_markdown_has_delimiter(const char *text, size_t len);
size_t pf_longest_run(const char *text, char byte);
