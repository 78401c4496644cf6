#include "compose/lint.h"

#include "base/path.h"
#include "base/strings.h"
#include "compose/outline.h"
#include "source/decode.h"

#define MAX_WARNINGS 5   /* from one pattern in one file */
#define MAX_LOOKUPS 1000 /* of files that one file seems to name */

/* One file under examination. */
typedef struct {
    PfLinter *linter;
    PfFile *file;
    const PfFile *original; /* `file`, or what that stands in for */
    const PfText *text;
    PfPlacement placement;
    uint8_t *map;
    GHashTable *includes; /* the tag of each that takes effect */
    size_t lookups;
    PfLint *lint;
} Subject;

/* Says what is wrong with a match at `at`, in a new string, or NULL if nothing is. */
typedef char *Judge(Subject *subject, const char *at, const char *captured);
static Judge judge_token, judge_link, judge_include, judge_foreign_include, judge_variable;

#define PATH "([\\w~./-]{0,255}\\w)"

static const struct {
    const char *pattern;
    const char *warning; /* for every match, unless there is a judge */
    Judge *judge;
    bool only_rules; /* it does not apply in a workspace */
} signs[] = {
    {"\\A(?:version https://git-lfs\\.|/annex/objects/)",
     .warning = "it is a Git LFS or git-annex pointer, not the file; fetch its content"},
    {"\\A([^\\n]{1,255})\\z", .judge = judge_link, .only_rules = true},
    /* The flags of England, Scotland and Wales are spelt with a few tag characters. */
    {"\\x{1F3F4}[\\x{E0030}-\\x{E0039}\\x{E0061}-\\x{E007A}]{3,6}\\x{E007F}(*SKIP)(*FAIL)|"
     "[\\x{E0000}-\\x{E007F}].*",
     .warning = "it holds Unicode tag characters, which a model reads and a person cannot see"},
    {"[\\x{202D}\\x{202E}].*", .warning = "it holds a bidi override, which reorders what is shown"},
    {"^(?!.*[\\p{Arabic}\\p{Hebrew}\\p{Syriac}\\p{Thaana}\\p{Nko}]).*?[\\x{202B}\\x{2067}]",
     .warning = "it holds a bidi control on a line with no right-to-left text"},
    {"[\\x{200B}-\\x{200D}\\x{2060}-\\x{2064}\\x{FE00}-\\x{FE0F}\\x{E0100}-\\x{E01EF}]{6}.*",
     .warning = "it holds a run of invisible characters, which can hide text"},
    {"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?: *$|\\\\n| ?[A-Za-z0-9+/]{20})",
     .warning = "it holds a private key, which goes to the model"},
    {"(?<![\\w-])((?:gh[pousr]_|npm_|hf_|sk-|gsk_|xai-)[A-Za-z0-9]{30,}|A[KS]IA[A-Z0-9]{16}\\b|"
     "(?:github_pat_|glpat-|sk-(?:ant|proj|svcacct|admin|or)-|[sr]k_live_|xox[abeprs]-|xapp-|"
     "AIza|ya29\\.|pypi-AgE|dop_v1_|shpat_|AGE-SECRET-KEY-)[\\w-]{20,})",
     .judge = judge_token},
    {"<!--\\s*+(?i:include:)[ \\t]*+([^\\n]{0,255}?)[ \\t]*+(?:-->|$)", .judge = judge_include,
     .only_rules = true},
    {"(?:<!--|\\{\\{|\\{%|^[ \\t]*+[!@#:])[ \\t\\n#@<{-]{0,9}(?i:inc[a-z]{2,6}|import)[\\s:=(]{1,9}"
     "(?:(?:file|virtual|src)=)?[\"']?" PATH,
     .judge = judge_foreign_include, .only_rules = true},
    {"(?:(?<![^\\s(])@|!\\[\\[|^--8<-- \"|\\{\\{> ?)" PATH, .judge = judge_foreign_include,
     .only_rules = true},
    {"(\\{\\{[ \\t]*+(?i:pri[sm]{1,2}[-_]?f[a-z]{2,5})\\b[^{}\\n]{0,80}\\}{0,2}|"
     "\\{[ \\t]*+prismfacet\\.[\\w-]{1,64}[ \\t]*+\\})",
     .judge = judge_variable, .only_rules = true},
};

struct PfLinter {
    const char *home;
    const PfBounds *bounds;
    PfSources *sources;
    const char *const *variables;
    GRegex *patterns[G_N_ELEMENTS(signs)];
    GHashTable *results;   /* of PfLint, by real path */
    GHashTable *originals; /* by the path of each stand-in */
};

static char *place_of(const Subject *subject, size_t line)
{
    return g_strdup_printf("%s:%zu", pf_path_shorten(subject->linter->home, subject->file->path),
                           line);
}

static void warn(Subject *subject, size_t line, const char *warning)
{
    g_autofree char *place = place_of(subject, line);
    pf_strings_add(subject->lint->warnings, "%s: %s", place, warning);
}

/* Whether an include of `written` would find another file. */
static bool can_include(Subject *subject, const char *written)
{
    if (subject->lookups++ >= MAX_LOOKUPS)
        return false;
    g_autofree char *folder = g_path_get_dirname(subject->original->real);
    g_autofree char *path = pf_path_expand(folder, written);
    pf_auto(PfInputs) inputs = pf_inputs_new(subject->linter->sources);
    const PfFile *file = pf_inputs_read(inputs, path, PF_READ_SOURCE);
    PfConfinement confinement = {.roots = subject->placement.in_roots};
    return file->bytes && !g_str_equal(file->real, subject->original->real) &&
           pf_bounds_check(subject->linter->bounds, file, NULL, confinement, &(PfPlacement){0},
                           NULL);
}

static PfMarkup markup_at(const Subject *subject, const char *at)
{
    return subject->map[at - subject->text->str];
}

static char *judge_token(Subject *subject, const char *at, const char *token)
{
    if (strcasestr(token, "xxxxxxxx") || strcasestr(token, "example") || strcasestr(token, "your"))
        return NULL;
    return g_strdup("it holds what looks like an access token, which goes to the model");
}

static char *judge_link(Subject *subject, const char *at, const char *line)
{
    bool is_path = !strpbrk(line, " \t@:[") && g_str_has_suffix(line, ".md");
    if (!is_path && !can_include(subject, line))
        return NULL;
    return g_strdup("it holds only a path, as a symlink does that git checked out as text");
}

static char *judge_include(Subject *subject, const char *at, const char *path)
{
    PfMarkup markup = markup_at(subject, at);
    if (g_hash_table_contains(subject->includes, at))
        return NULL;
    if (markup == PF_IN_INDENTED_CODE && can_include(subject, path))
        return g_strdup("this include does nothing, since its indent makes it a code block");
    /* HTML ends a comment at the first "-->", and the map does so only if no other matches. */
    const char *end = memmem(at, strnlen(at, 300), "-->", 3);
    if (markup == PF_IN_COMMENT && end && markup_at(subject, end) != PF_IN_COMMENT)
        return g_strdup("this include does nothing, since a comment above it is not closed");
    if (markup > PF_IN_LIST)
        return NULL;
    return g_strdup("this include does nothing; write <!-- include: PATH --> on a line of its own");
}

static char *judge_foreign_include(Subject *subject, const char *at, const char *path)
{
    if (pf_starts_include(at) || markup_at(subject, at) > PF_IN_LIST)
        return NULL;
    g_autofree char *note = g_strconcat(path, ".md", NULL); /* a wiki link leaves that out */
    path = *at == '!' && !strchr(path, '.') ? note : path;
    if (!can_include(subject, path))
        return NULL;
    return g_strdup_printf("this does not include %s; write <!-- include: %s --> on a line of its "
                           "own",
                           path, path);
}

static char *judge_variable(Subject *subject, const char *at, const char *written)
{
    const char *const *known = subject->linter->variables;
    g_autofree char *name = NULL;
    if (!pf_parse_variable(at, &name) || !g_strv_contains(known, name)) {
        const char *dot = strchr(written, '.');
        const char *word = dot && dot[1] != '}' ? dot + 1 : "agent";
        g_autofree char *meant = g_strndup(word, strcspn(word, " }"));
        g_autofree char *hint = pf_suggest_as(meant, known, "{{prismfacet.", "}}");
        return g_strdup_printf("%s is no variable%s", written, hint);
    }
    if (!g_hash_table_contains(subject->lint->variables, name))
        g_hash_table_insert(subject->lint->variables, g_strdup(name),
                            place_of(subject, pf_file_line(subject->file, at)));
    return NULL;
}

static void look_for(Subject *subject, size_t sign)
{
    const PfText *text = subject->text;
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(subject->linter->patterns[sign], text->str, (gssize)text->len, 0, 0, &match,
                       NULL);
    for (int found = 0; found < MAX_WARNINGS && g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int start = 0;
        g_match_info_fetch_pos(match, 0, &start, NULL);
        g_autofree char *captured = g_match_info_fetch(match, 1);
        g_autofree char *warning = signs[sign].judge
                                       ? signs[sign].judge(subject, text->str + start, captured)
                                       : g_strdup(signs[sign].warning);
        if (warning) {
            warn(subject, pf_file_line(subject->file, text->str + start), warning);
            found++;
        }
    }
}

static void check_structure(Subject *subject, const PfOutline *outline)
{
    PfFile *file = subject->file;
    const PfOrigin *origin = &file->origin;
    if (origin->doubtful)
        warn(subject, origin->matter_line,
             "this may be front matter or instructions, so it stays in the prompt; give front "
             "matter only \"key: value\" lines and a closing line, or put a blank line under a "
             "ruler");
    if (outline->open.closing)
        warn(subject, pf_file_line(file, subject->text->str + outline->open.offset),
             outline->open.is_comment
                 ? "this comment is never closed, so it is closed at the end of the file"
                 : "this code fence is never closed, so it is closed at the end of the file");
    /* In a rule's file, a conflict is a problem of the build. */
    if (outline->conflict && subject->placement.in_workspace)
        warn(subject, pf_file_line(file, outline->conflict), PF_CONFLICT);
    if (!subject->text->len && !subject->placement.in_workspace)
        warn(subject, 1, origin->front_matter ? "it is empty but for front matter" : "it is empty");
}

static void examine(PfLinter *linter, PfFile *file, PfLint *lint)
{
    const PfText *text = pf_file_prompt_text(file, NULL);
    const PfOutline *outline = pf_outline_of(file);
    g_autofree uint8_t *map = pf_markdown_map(text);
    g_autoptr(GHashTable) includes = g_hash_table_new(NULL, NULL);
    PF_EACH (PfInclude, include, outline->includes)
        g_hash_table_add(includes, (void *)include->tag);
    pf_auto(PfInputs) inputs = pf_inputs_new(linter->sources);
    const char *replaced = g_hash_table_lookup(linter->originals, file->path);
    const PfFile *original = replaced ? pf_inputs_read(inputs, replaced, PF_READ_SOURCE) : file;
    Subject subject = {linter,      file, original, text, .map = map, .includes = includes,
                       .lint = lint};
    pf_bounds_check(linter->bounds, original, NULL, (PfConfinement){0}, &subject.placement, NULL);

    check_structure(&subject, outline);
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (!signs[i].only_rules || !subject.placement.in_workspace)
            look_for(&subject, i);
}

static void lint_clear(void *data)
{
    PfLint *lint = data;
    g_ptr_array_unref(lint->warnings);
    g_hash_table_unref(lint->variables);
}

const PfLint *pf_lint(PfLinter *linter, PfFile *file)
{
    PfLint *lint = g_hash_table_lookup(linter->results, file->real);
    if (lint)
        return lint;
    lint = pf_new(PfLint, lint_clear);
    *lint = (PfLint){pf_strings_new(), pf_table_new(g_free)};
    g_hash_table_insert(linter->results, g_strdup(file->real), lint);
    examine(linter, file, lint);
    return lint;
}

static void linter_clear(void *data)
{
    PfLinter *linter = data;
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        g_regex_unref(linter->patterns[i]);
    g_hash_table_unref(linter->results);
    g_hash_table_unref(linter->originals);
}

PfLinter *pf_linter_new(const char *home, const PfBounds *bounds, PfSources *sources,
                        const char *const *variables)
{
    PfLinter *linter = pf_new(PfLinter, linter_clear);
    *linter = (PfLinter){home, bounds, sources, variables, .results = pf_table_new(pf_unref)};
    linter->originals = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        linter->patterns[i] =
            g_regex_new(signs[i].pattern, G_REGEX_MULTILINE | G_REGEX_OPTIMIZE, 0, NULL);
    return linter;
}

void pf_linter_add_stand_in(PfLinter *linter, const char *path, const char *original)
{
    g_hash_table_insert(linter->originals, (char *)path, (char *)original);
}
