/* Text for people to read. Whatever goes in comes out safe for a terminal. */
#pragma once

#include "base/json.h"

typedef enum {
    PF_PLAIN,
    PF_BOLD,
    PF_DIM,
    PF_GOOD,
    PF_WARN,
    PF_BAD,
    PF_ACCENT,
} PfStyle;

typedef struct {
    GString *text;
    bool colour;
    size_t width;      /* at which lines wrap; 0 for never */
    const char *align; /* of the table under way */
    GPtrArray *cells;
} PfReport;

PfReport pf_report_new(bool colour, size_t width);
void pf_report_clear(PfReport *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PfReport, pf_report_clear)

/* A line, which wraps between words onto indented lines. */
void pf_report_line(PfReport *report, PfStyle style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void pf_report_gap(PfReport *report);
/* Lines of a user's text, which keep their tabs and never wrap. */
void pf_report_verbatim(PfReport *report, PfStyle style, const char *text);
/* A title and one item for each string in the JSON `list`, unless that is empty. */
void pf_report_list(PfReport *report, PfStyle style, const char *title, const cJSON *list);

/*
 * A table. `align` has an 'l' or an 'r' for each column, and `titles` a word for each. Cells fill
 * it row by row, and the last column wraps. A row that is too wide continues on an indented line.
 * A table with no row prints nothing.
 */
void pf_report_table(PfReport *report, const char *align, const char *titles);
void pf_report_cell(PfReport *report, PfStyle style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void pf_report_table_end(PfReport *report);

/* Short texts, returned by value. */
typedef struct {
    char text[40];
} PfWord;
PfWord pf_word_count(int64_t number);                   /* 12,345 */
PfWord pf_word_plural(int64_t count, const char *noun); /* 1 rule, 2 rules */
PfWord pf_word_time(int64_t ms);                        /* local time, to the second */

/* The strings of a JSON list, joined by commas. */
char *pf_report_join(const cJSON *list);
