#include "compose/markdown.h"

#include "source/decode.h"

#include <md4c.h>

typedef struct {
    const char *text;
    size_t len;
    uint8_t *map; /* or NULL */
    int lists;    /* how many are open */
    bool in_code;
    char fence;        /* that of the latest block, if it is fenced code */
    size_t code_lines; /* in the latest block */
} Scan;

static int enter_block(MD_BLOCKTYPE type, void *detail, void *data)
{
    Scan *scan = data;
    scan->lists += type == MD_BLOCK_LI;
    scan->in_code = type == MD_BLOCK_CODE;
    scan->fence = (char)(scan->in_code ? ((MD_BLOCK_CODE_DETAIL *)detail)->fence_char : 0);
    scan->code_lines = 0;
    return 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *data)
{
    Scan *scan = data;
    scan->lists -= type == MD_BLOCK_LI;
    scan->in_code = false;
    return 0;
}

static int pass_span(MD_SPANTYPE type, void *detail, void *data)
{
    return 0;
}

static PfMarkup markup_of(const Scan *scan, MD_TEXTTYPE type)
{
    if (scan->in_code)
        return scan->fence ? PF_IN_FENCE : PF_IN_INDENTED_CODE;
    if (type == MD_TEXT_CODE)
        return PF_IN_SPAN;
    return scan->lists ? PF_IN_LIST : PF_IN_PROSE;
}

static int note_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *data)
{
    Scan *scan = data;
    if (!scan->in_code) /* a tight list's text comes with no block of its own */
        scan->fence = 0;
    scan->code_lines += size && *text == '\n';
    /* md4c gives newlines and indentation from strings of its own. */
    size_t offset = (uintptr_t)text - (uintptr_t)scan->text;
    if (scan->map && offset < scan->len)
        memset(scan->map + offset, (int)markup_of(scan, type), size);
    return 0;
}

static void parse(Scan *scan)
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
    md_parse(scan->text, (MD_SIZE)scan->len, &parser, scan);
}

/* The start of the line that `at` is in. To Markdown, a CR ends a line too. */
static const char *line_start(const char *text, const char *at)
{
    while (at > text && at[-1] != '\n' && at[-1] != '\r')
        at--;
    return at;
}

static bool starts_line(const char *text, const char *at)
{
    while (at > text && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    return at == text || at[-1] == '\n';
}

/*
 * Comments do not nest in HTML, but people who comment out an include mean them to. Nor do they
 * mean an arrow in a fenced diagram to end one. `map` starts at `start`.
 */
static const char *nested_comment_end(const char *start, const uint8_t *map)
{
    size_t depth = 0;
    for (const char *at = start; (at = strpbrk(at, "<-")); at++) {
        if (map[at - start] == PF_IN_FENCE)
            continue;
        if (strncmp(at, "<!--", 4) == 0)
            depth++;
        else if (strncmp(at, "-->", 3) == 0 && !--depth)
            return at + 3;
    }
    return NULL;
}

/* Adds the comments to `map`. Returns the start of one that never ends, or NULL. */
static const char *map_comments(const PfText *text, uint8_t *map)
{
    bool may_nest = true;              /* a search that fails reads to the end, so only one may */
    const char *first_end = text->str; /* the next "-->", kept so that it is sought once */
    for (const char *at = text->str; (at = strstr(at, "<!--"));) {
        uint8_t *markup = map + (at - text->str);
        bool is_block = starts_line(text->str, at);
        if (*markup > (is_block ? PF_IN_SPAN : PF_IN_LIST)) {
            at++;
            continue;
        }
        const char *end = may_nest ? nested_comment_end(at, markup) : NULL;
        may_nest = end;
        if (!end && !is_block) { /* a sentence that mentions the sign */
            at++;
            continue;
        }
        if (!end && first_end <= at)
            first_end = strstr(at, "-->");
        if (!end && !first_end)
            return at;
        /* An include that lacks its "-->" must not switch off the next one. */
        if (!end)
            end = pf_starts_include(at) ? MIN(first_end, strchrnul(at, '\n')) : first_end;
        memset(markup + 1, PF_IN_COMMENT, (size_t)(end - at - 1));
        at = end;
    }
    return NULL;
}

static uint8_t *map_code(const PfText *text)
{
    Scan scan = {text->str, text->len, .map = g_malloc0(text->len + 1)};
    parse(&scan);
    return scan.map;
}

uint8_t *pf_markdown_map(const PfText *text)
{
    uint8_t *map = map_code(text);
    map_comments(text, map);
    return map;
}

size_t pf_markdown_margin_length(const char *line)
{
    for (const char *at = line;;) {
        at += strspn(at, " \t>");
        size_t digits = strspn(at, "0123456789");
        const char *sign = at + digits;
        if (!*sign || !strchr(digits ? ".)" : "-+*", *sign) || (sign[1] != ' ' && sign[1] != '\t'))
            return (size_t)(at - line);
        at = sign + 1;
    }
}

char *pf_markdown_margin(const char *line)
{
    return g_strcanon(g_strndup(line, pf_markdown_margin_length(line)), "\t>", ' ');
}

/* md4c does not say whether a fence was closed, so this adds a line and sees where that falls. */
static PfOpenBlock open_fence(const PfText *text)
{
    const char *line = line_start(text->str, text->str + text->len);
    g_autofree char *margin = pf_markdown_margin(line);
    g_autofree char *probe = g_strconcat(text->str, "\n", margin, "x\n", NULL);
    Scan scan = {.text = probe, .len = strlen(probe)};
    parse(&scan);
    if (!scan.fence)
        return (PfOpenBlock){0};

    for (size_t i = 1; i < scan.code_lines && line > text->str; i++) {
        bool crlf = line - text->str > 1 && strncmp(line - 2, "\r\n", 2) == 0;
        line = line_start(text->str, line - 1 - crlf);
    }
    const char *fence = strchrnul(line, scan.fence);
    size_t width = strspn(fence, (char[]){scan.fence, '\0'});
    PfOpenBlock block = {
        .opening = g_strndup(line, (size_t)(fence - line) + width),
        .margin = pf_markdown_margin(line),
        .offset = (size_t)(line - text->str),
    };
    block.closing = g_strdup_printf("%s%.*s", block.margin, (int)width, fence);
    return block;
}

static bool holds(const char *text, size_t len, const char *part)
{
    return memmem(text, len, part, strlen(part));
}

PfOpenBlock pf_markdown_open_block(const PfText *text)
{
    bool has_fence = strstr(text->str, "```") || strstr(text->str, "~~~");
    PfOpenBlock block = has_fence ? open_fence(text) : (PfOpenBlock){0};
    if (block.opening || !strstr(text->str, "<!--"))
        return block;
    g_autofree uint8_t *map = map_code(text);
    const char *comment = map_comments(text, map);
    if (!comment)
        return block;
    return (PfOpenBlock){g_strdup("<!--"), g_strdup("-->"), g_strdup(""),
                         (size_t)(comment - text->str), .is_comment = true};
}

void pf_open_block_clear(PfOpenBlock *block)
{
    g_free(block->opening);
    g_free(block->closing);
    g_free(block->margin);
}

bool pf_markdown_has_delimiter(const char *text, size_t len)
{
    return holds(text, len, "```") || holds(text, len, "~~~") || holds(text, len, "<!--") ||
           holds(text, len, "-->");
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
