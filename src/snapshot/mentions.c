#include "snapshot/mentions.h"

#include "compose/matcher.h"
#include "config/settings.h"

struct PfMentions {
    PfRules *rules;
    pthread_mutex_t lock; /* guards the making of the next two */
    GPtrArray *phrases;
    PfMatcher *matcher;
};

static void mentions_clear(void *data)
{
    PfMentions *mentions = data;
    pf_unref(mentions->rules);
    g_clear_pointer(&mentions->phrases, g_ptr_array_unref);
    pf_unref(mentions->matcher);
}

PfMentions *pf_mentions_new(PfRules *rules)
{
    PfMentions *mentions = pf_new(PfMentions, mentions_clear);
    mentions->rules = pf_ref(rules);
    return mentions;
}

static const PfMatcher *matcher_of(PfMentions *mentions)
{
    PF_LOCK(&mentions->lock);
    if (!mentions->matcher) {
        mentions->phrases = pf_rules_keys(mentions->rules, PF_MENTION);
        g_autoptr(GPtrArray) conditions = pf_rules_condition_keys(mentions->rules, PF_MENTION);
        PF_EACH (char, key, conditions)
            if (!strchr(key, '*') && strlen(key) <= PF_MAX_NAME)
                g_ptr_array_add(mentions->phrases, g_strdup(key));
        pf_strings_sort_unique(mentions->phrases);
        mentions->matcher = pf_matcher_new();
        PF_EACH (char, phrase, mentions->phrases)
            pf_matcher_add(mentions->matcher, phrase);
    }
    return mentions->matcher;
}

char **pf_mentions_find(PfMentions *mentions, const char *message, PfTopics *topics)
{
    GPtrArray *keys = pf_strings_new();
    g_autoptr(GArray) found = pf_matcher_find(matcher_of(mentions), message);
    pf_topics_carry(topics, PF_TOPIC_MENTION, mentions->phrases, found);
    for (guint i = 0; i < found->len; i++)
        g_ptr_array_add(keys, g_strdup(mentions->phrases->pdata[g_array_index(found, guint, i)]));
    pf_strings_sort_unique(keys);
    return pf_strings_end(keys);
}
