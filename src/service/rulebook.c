/* The rules file: loading it, locking it, and keeping the journal in step with it. */
#include "base/io.h"
#include "base/path.h"
#include "service/state.h"

#include <errno.h>
#include <fcntl.h>

static void rulebook_clear(void *data)
{
    PfRulebook *book = data;
    pf_unref(book->inputs);
    g_free(book->path);
    pf_unref(book->rules);
    g_clear_error(&book->fault);
    g_clear_pointer(&book->phrases, g_ptr_array_unref);
    pf_unref(book->mentions);
}

/* The rules as the journal last saw them. `*seen` is false if it never has. */
static PfRules *recall(PfService *service, bool *seen, GError **error)
{
    g_autoptr(GPtrArray) deltas = pf_journal_rules(service->journal, seen, error);
    if (!deltas || !pf_rule_check_names(deltas, error))
        return NULL;
    pf_auto(PfRules) none = pf_rules_empty();
    return pf_rules_apply(none, deltas);
}

static PfRules *parse(PfService *service, PfRulebook *book, GError **error)
{
    PfFile *file = book->file;
    const char *name = pf_path_shorten(service->folders.home, file->path);
    {
        PF_LOCK(&service->lock);
        pf_auto(PfRules) written = g_steal_pointer(&service->written);
        book->journalled = written && pf_rules_text(written) == file->bytes;
        if (book->journalled)
            return g_steal_pointer(&written);
    }
    PfText *text = pf_file_decoded(file, error);
    g_prefix_error(error, "%s: ", name);
    return text ? pf_rules_parse(name, text, error) : NULL;
}

PfRulebook *pf_rulebook_load(PfService *service, const PfSettings *settings, PfRulebook *previous)
{
    g_autofree char *path = pf_path_expand(service->folders.home, settings->rules_file);
    bool named = pf_settings_give(settings, "rulesFile");
    if (previous && previous->named == named && g_str_equal(previous->path, path) &&
        pf_inputs_hold(previous->inputs))
        return pf_ref(previous);

    PfRulebook *book = pf_new(PfRulebook, rulebook_clear);
    book->inputs = pf_inputs_new(service->sources);
    book->path = g_strdup(path);
    book->named = named;
    book->file = pf_inputs_read(book->inputs, path, PF_READ_DATA);
    book->missing = pf_file_is_missing(book->file);
    book->rules = parse(service, book, &book->fault);
    if (book->rules)
        return book;

    bool seen = previous && previous->rules;
    pf_auto(PfRules) good = seen ? pf_ref(previous->rules) : recall(service, &seen, NULL);
    book->rules = seen ? pf_ref(good) : NULL;
    /* A home needs no rules file, but one that had rules does not lose them by accident. */
    if (book->missing && !named && (!book->rules || !pf_rules_count(book->rules))) {
        g_clear_error(&book->fault);
        pf_set(&book->rules, pf_rules_empty(), pf_unref);
    }
    return book;
}

/* The lock is on the folder, since the file is replaced, and so that the home gets no lock file. */
int pf_rulebook_lock(const PfRulebook *book, int64_t patience, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(book->file->real);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && !pf_io_lock(fd, patience))
        pf_close(&fd);
    if (fd < 0 && errno == EWOULDBLOCK)
        pf_error_set(error, PF_ERROR_BUSY, "another process keeps the rules locked; try again");
    else if (fd < 0)
        pf_error_set_errno(error, "cannot lock %s", folder);
    return fd;
}

static bool log_difference(PfService *service, PfRulebook *book, GError **error)
{
    bool seen;
    pf_auto(PfRules) before = recall(service, &seen, error);
    if (!before)
        return false;
    g_autoptr(GPtrArray) deltas = pf_rules_diff(before, book->rules);
    PfJournalEntry entry = {
        .time_ms = pf_wall_time() / PF_MS,
        .via = seen ? "outside edit" : NULL,
        .resumes = -1,
        .deltas = deltas,
        .to = pf_rules_fingerprint(book->rules),
        .complete = true,
    };
    return pf_journal_add(service->journal, &entry, error);
}

bool pf_rulebook_journal(PfService *service, PfRulebook *book, bool locked, GError **error)
{
    uint64_t fingerprint;
    bool seen;
    if (book->fault)
        return true;
    if (!pf_journal_fingerprint(service->journal, &fingerprint, &seen, error))
        return false;
    /* Two daemons that were given one state must not undo each other's entries for ever. */
    if (seen && (book->journalled ? fingerprint != PF_JOURNAL_BEHIND
                                  : fingerprint == pf_rules_fingerprint(book->rules))) {
        book->journalled = true;
        return true;
    }

    /* Without the lock, this could be a change of ours whose writer is about to log it. */
    pf_autofd int lock = locked ? -1 : pf_rulebook_lock(book, 0, error);
    if (!locked && lock < 0)
        return false;
    pf_sources_sync(service->sources);
    if (!pf_inputs_hold(book->inputs))
        return true;
    book->journalled = log_difference(service, book, error);
    return book->journalled;
}

static const PfMatcher *mention_matcher(PfRulebook *book)
{
    PF_LOCK(&book->lock);
    if (!book->mentions) {
        book->phrases = pf_rules_keys(book->rules, PF_MENTION);
        book->mentions = pf_matcher_new();
        PF_EACH (char, phrase, book->phrases)
            pf_matcher_add(book->mentions, phrase);
    }
    return book->mentions;
}

GPtrArray *pf_rulebook_mentions(PfRulebook *book, const char *message)
{
    GPtrArray *keys = pf_strings_new();
    g_autoptr(GArray) found = pf_matcher_find(mention_matcher(book), message);
    for (guint i = 0; i < found->len; i++)
        g_ptr_array_add(keys, g_strdup(book->phrases->pdata[g_array_index(found, guint, i)]));
    return keys;
}
