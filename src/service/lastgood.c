/* The last good form of each input: in memory, and in the journal for after a restart. */
#include "service/state.h"

#define ENTRY_WEIGHT 65536 /* bounds how many small ones are in memory */

/* Decoded text holds no NUL, so one NUL can stand for an absent file. */
static bool is_absence(const PfText *text)
{
    return text->len == 1 && !text->str[0];
}

void pf_keep_input(PfService *service, const char *key, PfText *text)
{
    pf_auto(PfText) known = pf_lru_get(service->kept, key);
    if (known && (text ? text == known : is_absence(known)))
        return;
    pf_auto(PfText) value = text ? pf_ref(text) : pf_text_new("", 1);
    pf_lru_put(service->kept, key, value, value->len + ENTRY_WEIGHT);
    pf_journal_keep(service->journal, key, value);
}

bool pf_recall_input(PfService *service, const char *key, PfText **text)
{
    pf_auto(PfText) value = pf_lru_get(service->kept, key);
    if (!value && (value = pf_journal_recall(service->journal, key)))
        pf_lru_put(service->kept, key, value, value->len + ENTRY_WEIGHT);
    *text = value && !is_absence(value) ? pf_ref(value) : NULL;
    return value;
}

void pf_drop_inputs(PfService *service, const char *prefix)
{
    g_autoptr(GPtrArray) keys = pf_journal_kept_keys(service->journal, prefix);
    PF_EACH (char, key, keys) {
        pf_lru_remove(service->kept, key);
        pf_journal_drop(service->journal, key);
    }
}
