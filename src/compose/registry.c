#include "compose/registry.h"

#include "base/digest.h"
#include "base/strings.h"
#include "compose/tables.h"

#include <malloc.h>
#include <md4c.h>

typedef struct {
    PfRegistry *registry;
    int name_column; /* -1 until the table's header has been met */
    int file_column;
    GPtrArray *texts;   /* of the row's cells so far */
    GPtrArray *targets; /* the same cells, but only the target of a link, or a code span */
    GString *text;
    GString *path; /* the same, with the underscores that Markdown takes for emphasis */
    char *link;
    const GArray *lines; /* for each line that md4c reads, its number in the file */
    const char *end;     /* of the text that md4c reads */
    const char *counted; /* how far in that text `line` has been counted */
    size_t line;
} Reader;

/* A column's titles, as their letters alone. Where a table has two of them, the earlier wins. */
static const char *const name_titles[] = {"project",  "progetto", "projectname",
                                          "projects", "progetti", NULL};
static const char *const file_titles[] = {"file",        "filepath", "filename",
                                          "projectfile", "files",    NULL};

static char *letters_of(const char *text, size_t len)
{
    GString *letters = g_string_new(NULL);
    for (size_t i = 0; i < len; i++)
        if (g_ascii_isalpha(text[i]))
            g_string_append_c(letters, g_ascii_tolower(text[i]));
    return g_string_free(letters, false);
}

static bool may_be_header(const char *line, size_t len)
{
    g_autofree char *letters = letters_of(line, len);
    PF_EACH_STRING (title, name_titles)
        if (strstr(letters, title))
            return true;
    return false;
}

static int find_column(const GPtrArray *cells, const char *const *titles)
{
    g_autoptr(GPtrArray) plain = pf_strings_new();
    PF_EACH (char, cell, cells)
        g_ptr_array_add(plain, letters_of(cell, strlen(cell)));
    guint column;
    PF_EACH_STRING (title, titles)
        if (g_ptr_array_find_with_equal_func(plain, title, g_str_equal, &column))
            return (int)column;
    return -1;
}

static bool has_markdown_file(const GPtrArray *cells)
{
    PF_EACH (char, cell, cells)
        if (g_str_has_suffix(cell, ".md"))
            return true;
    return false;
}

/* What stands in a cell that is left blank on purpose. */
static bool is_placeholder(const char *cell)
{
    static const char *const words[] = {"n/a", "none", "tbd", "todo", "(none)", NULL};
    PF_EACH_STRING (word, words)
        if (!g_ascii_strcasecmp(cell, word))
            return true;
    while (*cell && !g_unichar_isalnum(g_utf8_get_char(cell)))
        cell = g_utf8_next_char(cell);
    return !*cell;
}

static void add_row(Reader *reader, guint line)
{
    PfRegistry *registry = reader->registry;
    const char *name = reader->texts->pdata[reader->name_column];
    const char *file = reader->targets->pdata[reader->file_column];
    if (is_placeholder(file))
        return;
    if (!*name || strlen(name) > PF_MAX_NAME) {
        pf_strings_add(registry->flaws, "%u: the row adds nothing: its project's name is %s", line,
                       *name ? "too long" : "empty");
        return;
    }
    g_ptr_array_add(registry->names, g_string_chunk_insert(registry->strings, name));
    g_ptr_array_add(registry->files, g_string_chunk_insert(registry->strings, file));
    g_array_append_val(registry->lines, line);
}

/* The header need not be the first row, which may be a title, and it may be repeated. */
static void end_row(Reader *reader)
{
    guint line = g_array_index(reader->lines, guint, reader->line);
    bool names_file = has_markdown_file(reader->targets);
    int name_column = names_file ? -1 : find_column(reader->texts, name_titles);
    int file_column = name_column < 0 ? -1 : find_column(reader->texts, file_titles);
    if (file_column >= 0 || (name_column >= 0 && reader->file_column < 0)) {
        reader->name_column = name_column;
        reader->file_column = file_column;
    } else if (reader->file_column >= 0) {
        if ((guint)MAX(reader->name_column, reader->file_column) < reader->texts->len)
            add_row(reader, line);
    } else if (reader->name_column >= 0 && names_file) {
        pf_strings_add(reader->registry->flaws,
                       "%u: this table of projects adds nothing: title its column of files File",
                       line);
        reader->name_column = -1;
    }
    g_ptr_array_set_size(reader->texts, 0);
    g_ptr_array_set_size(reader->targets, 0);
}

static char *trimmed(const char *text)
{
    return g_strstrip(g_strdup(text));
}

/* Underscores around a whole path are emphasis, but those in pkg/__init__.md are part of it. */
static char *target_of(const Reader *reader)
{
    if (reader->link)
        return trimmed(reader->link);
    g_autofree char *path = trimmed(reader->path->str);
    size_t len = strlen(path);
    size_t marks = 0;
    while (marks < len / 2 && path[marks] == '_' && path[len - 1 - marks] == '_')
        marks++;
    return g_strndup(path + marks, len - 2 * marks);
}

static int enter_block(MD_BLOCKTYPE type, void *detail, void *data)
{
    Reader *reader = data;
    if (type == MD_BLOCK_TABLE)
        reader->name_column = reader->file_column = -1;
    g_string_truncate(reader->text, 0);
    g_string_truncate(reader->path, 0);
    g_clear_pointer(&reader->link, g_free);
    return 0;
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *data)
{
    Reader *reader = data;
    if (type == MD_BLOCK_TH || type == MD_BLOCK_TD) {
        g_ptr_array_add(reader->texts, trimmed(reader->text->str));
        g_ptr_array_add(reader->targets, target_of(reader));
    } else if (type == MD_BLOCK_TR) {
        end_row(reader);
    }
    return 0;
}

/* With MD_FLAG_UNDERLINE, each pair of underscores is a span of its own. */
static int note_underscore(MD_SPANTYPE type, void *detail, void *data)
{
    g_string_append(((Reader *)data)->path, type == MD_SPAN_U ? "_" : "");
    return 0;
}

static int enter_span(MD_SPANTYPE type, void *detail, void *data)
{
    Reader *reader = data;
    note_underscore(type, detail, data);
    const MD_ATTRIBUTE *href = type == MD_SPAN_A ? &((MD_SPAN_A_DETAIL *)detail)->href : NULL;
    if (!href || !href->size || reader->link)
        return 0;
    g_autofree char *target = g_strndup(href->text, href->size);
    target[strcspn(target, "#")] = '\0';
    g_autofree char *plain = g_uri_unescape_string(target, NULL);
    reader->link = g_utf8_make_valid(plain ? plain : target, -1);
    return 0;
}

/* The character of an entity such as &#39; or &#x27;. */
static gunichar numbered_character(const char *number)
{
    bool is_hex = g_ascii_tolower(*number) == 'x';
    gunichar c = (gunichar)g_ascii_strtoull(number + is_hex, NULL, is_hex ? 16 : 10);
    return c && g_unichar_validate(c) ? c : 0xFFFD;
}

static int take_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *data)
{
    Reader *reader = data;
    size_t start = reader->text->len;
    /* Some text, such as a line break, is a constant of md4c's and lies elsewhere. */
    if ((uintptr_t)text > (uintptr_t)reader->counted && (uintptr_t)text < (uintptr_t)reader->end) {
        reader->line += pf_count_byte(reader->counted, (size_t)(text - reader->counted), '\n');
        reader->counted = text;
    }
    if (type == MD_TEXT_ENTITY && strncmp(text, "&amp;", size) == 0)
        g_string_append_c(reader->text, '&');
    else if (type == MD_TEXT_ENTITY && text[1] == '#')
        g_string_append_unichar(reader->text, numbered_character(text + 2));
    else if (type == MD_TEXT_ENTITY && strncmp(text, "&nbsp;", size) == 0)
        g_string_append_c(reader->text, ' ');
    else if (type != MD_TEXT_HTML)
        g_string_append_len(reader->text, text, size);
    g_string_append(reader->path, reader->text->str + start);
    if (type == MD_TEXT_CODE && !reader->link)
        reader->link = g_strndup(text, size);
    return 0;
}

/* Emoji and other symbols, quotes and spaces. The signs in C++, C# and .NET are none of these. */
#define ORNAMENT "[\\p{So}\\p{Sk}\\p{Cf}\\p{Cn}\\p{Pi}\\p{Pf}\\s\"'*•·→「」『』【】《》\\x{FE0F}]"
/* A list's bullet, number or tick box, or an emoji's :name:. */
#define LABEL "[-–—#>]+\\s|\\d+[.)]\\s|\\[.?\\]\\s|.\\x{FE0F}?\\x{20E3}|:\\w+:"
#define REMARK "\\s[(\\[][^()\\[\\]]*[)\\]]|（[^（）]*）|\\s:\\w+:|[:：]"

/* `name` as a message would have it: Atlas, for "1. 🚀 Atlas (paused)". */
static char *bare_name(const char *name)
{
    static GRegex *decorations;
    if (g_ascii_isalpha(*name) && g_ascii_isalnum(name[strlen(name) - 1]))
        return g_strdup(name);
    if (g_once_init_enter(&decorations))
        g_once_init_leave(&decorations, g_regex_new("^(?:" LABEL "|" ORNAMENT ")++|(?:" REMARK
                                                    "|" ORNAMENT ")++$",
                                                    0, 0, NULL));
    char *bare = g_regex_replace_literal(decorations, name, -1, 0, "", 0, NULL);
    if (!bare || !*bare)
        pf_set(&bare, g_strdup(name), g_free);
    return bare;
}

/* Decorations count only where they tell two projects apart: "App (iOS)" and "App (web)". */
static void fill_matcher(PfRegistry *registry)
{
    g_autoptr(GStringChunk) strings = g_string_chunk_new(PF_MIB / 4);
    g_autoptr(GPtrArray) bare = g_ptr_array_sized_new(registry->names->len);
    g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal); /* "" for several */
    PF_EACH (char, name, registry->names) {
        g_autofree char *stripped = bare_name(name);
        char *key = g_str_equal(stripped, name) ? name : g_string_chunk_insert(strings, stripped);
        const char *owner = g_hash_table_lookup(owners, key);
        g_hash_table_insert(owners, key, !owner || g_str_equal(owner, name) ? name : "");
        g_ptr_array_add(bare, key);
    }
    for (guint i = 0; i < bare->len; i++) {
        const char *owner = g_hash_table_lookup(owners, bare->pdata[i]);
        pf_matcher_add(registry->matcher, *owner ? bare->pdata[i] : registry->names->pdata[i]);
    }
}

static void registry_clear(void *data)
{
    PfRegistry *registry = data;
    g_ptr_array_unref(registry->names);
    g_ptr_array_unref(registry->files);
    g_string_chunk_free(registry->strings);
    g_array_unref(registry->lines);
    pf_unref(registry->matcher);
    g_ptr_array_unref(registry->flaws);
}

PfRegistry *pf_registry_parse(const PfText *markdown)
{
    static const MD_PARSER parser = {
        .flags = MD_FLAG_TABLES | MD_FLAG_NOHTMLBLOCKS | MD_FLAG_UNDERLINE,
        .enter_block = enter_block,
        .leave_block = leave_block,
        .enter_span = enter_span,
        .leave_span = note_underscore,
        .text = take_text,
    };
    PfRegistry *registry = pf_new(PfRegistry, registry_clear);
    *registry = (PfRegistry){g_ptr_array_new(),
                             g_ptr_array_new(),
                             g_string_chunk_new(CLAMP(markdown->len / 4, 256, PF_MIB / 4)),
                             g_array_new(false, false, sizeof(guint)),
                             pf_matcher_new(),
                             pf_strings_new()};

    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(guint));
    g_autoptr(GString) regular = pf_tables_regularise(markdown->str, may_be_header, lines);
    g_autoptr(GPtrArray) texts = pf_strings_new();
    g_autoptr(GPtrArray) targets = pf_strings_new();
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) path = g_string_new(NULL);
    Reader reader = {
        .registry = registry,
        .texts = texts,
        .targets = targets,
        .text = text,
        .path = path,
        .lines = lines,
        .end = regular->str + regular->len,
        .counted = regular->str,
    };
    md_parse(regular->str, (MD_SIZE)regular->len, &parser, &reader);
    g_free(reader.link);
    fill_matcher(registry);
    return registry;
}

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER; /* guards the two below */
static GHashTable *shared;                                      /* by the digest of their text */
static size_t added; /* about how many bytes, since the unused ones were last dropped */

static gboolean is_unused(void *digest, void *registry, void *data)
{
    return !pf_is_shared(registry);
}

PfRegistry *pf_registry_share(const PfText *markdown)
{
    PfDigest digest = pf_digest(markdown->str, markdown->len);
    pthread_mutex_lock(&shared_lock);
    shared = shared ? shared : pf_table_new(pf_unref);
    PfRegistry *registry = pf_ref((PfRegistry *)g_hash_table_lookup(shared, digest.hex));
    added += registry ? 0 : markdown->len + 4096;
    if (added > PF_MIB) {
        g_hash_table_foreach_remove(shared, is_unused, NULL);
        added = 0;
    }
    pthread_mutex_unlock(&shared_lock);
    if (registry)
        return registry;

    registry = pf_registry_parse(markdown);
    /* Parsing takes several times the room that its result does, and malloc would keep it all. */
    if (markdown->len > PF_MIB)
        malloc_trim(0);
    PF_LOCK(&shared_lock);
    g_hash_table_insert(shared, g_strdup(digest.hex), pf_ref(registry));
    return registry;
}
