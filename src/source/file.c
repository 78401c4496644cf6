#include "source/file.h"

#include "base/strings.h"

static void file_clear(void *data)
{
    PfFile *file = data;
    g_free(file->path);
    g_free(file->real);
    g_ptr_array_unref(file->links);
    g_clear_error(&file->error);
    pf_unref(file->bytes);
    pf_unref(file->decoded);
    pf_unref(file->prompt);
    pf_unref(file->origin.front_matter);
    g_clear_pointer(&file->derived, g_hash_table_unref);
}

PfFile *pf_file_new(const char *path, PfReadKind kind)
{
    PfFile *file = pf_new(PfFile, file_clear);
    file->path = g_strdup(path);
    file->kind = kind;
    file->links = pf_strings_new();
    return file;
}

static const char *message_of(const PfFile *file)
{
    return file->error ? file->error->message : "";
}

bool pf_file_equal(const PfFile *a, const PfFile *b)
{
    return a->mode == b->mode && a->owner == b->owner && g_str_equal(a->real, b->real) &&
           pf_strv_equal((char **)a->links->pdata, (char **)b->links->pdata) &&
           g_str_equal(message_of(a), message_of(b)) && pf_text_equal(a->bytes, b->bytes);
}

bool pf_file_is_missing(const PfFile *file)
{
    return file->error && file->error->code == PF_ERROR_NOT_FOUND;
}

bool pf_file_is_unanswered(const PfFile *file)
{
    return g_str_equal(message_of(file), PF_UNANSWERED);
}

PfText *pf_file_decoded(PfFile *file, GError **error)
{
    if (file->error) {
        g_propagate_error(error, g_error_copy(file->error));
        return NULL;
    }
    PF_LOCK(&file->lock);
    if (!file->decoded)
        file->decoded = pf_decode(file->bytes, error);
    return file->decoded;
}

PfText *pf_file_prompt_text(PfFile *file, GError **error)
{
    const PfText *decoded = pf_file_decoded(file, error);
    PF_LOCK(&file->lock);
    if (decoded && !file->prompt)
        file->prompt = pf_prompt_text(decoded, &file->origin);
    return file->prompt;
}

size_t pf_file_line(const PfFile *file, const char *at)
{
    const PfOrigin *origin = &file->origin;
    const char *text = file->prompt->str;
    size_t line = origin->first_line + pf_count_byte(text, (size_t)(at - text), '\n');
    return line < origin->matter_line ? line : line + origin->dropped_lines;
}

const PfDigest *pf_file_digest(PfFile *file)
{
    PF_LOCK(&file->lock);
    if (!file->digest.hex[0])
        file->digest = pf_digest(file->bytes->str, file->bytes->len);
    return &file->digest;
}

void *pf_file_derive(PfFile *file, void *(*derive)(const PfText *text))
{
    const PfText *text = pf_file_prompt_text(file, NULL);
    if (!text)
        return NULL;
    PF_LOCK(&file->lock);
    if (!file->derived)
        file->derived = g_hash_table_new_full(NULL, NULL, NULL, pf_unref);
    if (!g_hash_table_contains(file->derived, derive))
        g_hash_table_insert(file->derived, derive, derive(text));
    return g_hash_table_lookup(file->derived, derive);
}

size_t pf_file_weight(PfFile *file)
{
    PF_LOCK(&file->lock);
    size_t weight = file->bytes ? file->bytes->len : 0;
    weight += file->decoded && file->decoded != file->bytes ? file->decoded->len : 0;
    weight += file->prompt ? file->prompt->len : 0;
    /* The largest derived value is a registry, at two to three times its text. */
    return weight + (file->derived && file->prompt ? 3 * file->prompt->len : 0);
}
