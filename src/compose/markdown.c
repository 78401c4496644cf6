#include "compose/markdown.h"

#include <md4c.h>

typedef struct {
    bool in_code;
    char fence;       /* that of the latest block, if it is fenced code */
    GHashTable *tags; /* or NULL */
} Scan;

static int enter_block(MD_BLOCKTYPE type, void *detail, void *data)
{
    Scan *scan = data;
    scan->in_code = type == MD_BLOCK_CODE;
    scan->fence = (char)(scan->in_code ? ((MD_BLOCK_CODE_DETAIL *)detail)->fence_char : 0);
    return 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *data)
{
    ((Scan *)data)->in_code = false;
    return 0;
}

static int pass_span(MD_SPANTYPE type, void *detail, void *data)
{
    return 0;
}

static int note_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *data)
{
    Scan *scan = data;
    if (scan->tags && scan->in_code && size && *text == '<')
        g_hash_table_add(scan->tags, (void *)text);
    return 0;
}

static void parse(const char *text, Scan *scan)
{
    /* Without HTML, a fence is a fence even between XML-style tags. */
    static const MD_PARSER parser = {
        .flags = MD_FLAG_NOHTML,
        .enter_block = enter_block,
        .leave_block = leave_block,
        .enter_span = pass_span,
        .leave_span = pass_span,
        .text = note_text,
    };
    md_parse(text, (MD_SIZE)strlen(text), &parser, scan);
}

GHashTable *pf_markdown_tags_in_code(const PfText *text)
{
    Scan scan = {.tags = g_hash_table_new(NULL, NULL)};
    parse(text->str, &scan);
    return scan.tags;
}

char *pf_markdown_closing_fence(const PfText *text)
{
    if (!strstr(text->str, "```") && !strstr(text->str, "~~~"))
        return NULL;
    Scan scan = {0};
    g_autofree char *followed = g_strconcat(text->str, "\n\nwhat follows\n", NULL);
    parse(followed, &scan);
    return scan.fence ? g_strnfill(pf_longest_run(text->str, scan.fence), scan.fence) : NULL;
}

size_t pf_longest_run(const char *text, char byte)
{
    size_t longest = 0;
    for (size_t run; (text = strchr(text, byte)); text += run) {
        run = strspn(text, (char[]){byte, '\0'});
        longest = MAX(longest, run);
    }
    return longest;
}
