#include "compose/topics.h"

static void topics_clear(void *data)
{
    PfTopics *topics = data;
    cJSON_Delete(topics->earlier);
    cJSON_Delete(topics->carried);
    g_ptr_array_unref(topics->said);
}

PfTopics *pf_topics_new(const cJSON *earlier)
{
    PfTopics *topics = pf_new(PfTopics, topics_clear);
    *topics = (PfTopics){cJSON_Duplicate(earlier, true), cJSON_CreateObject(), pf_strings_new()};
    return topics;
}

void pf_topics_carry(PfTopics *topics, const char *kind, const GPtrArray *names, GArray *found)
{
    if (!topics)
        return;
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    cJSON *topic;
    cJSON_ArrayForEach (topic, topics->earlier)
        if (g_str_has_prefix(topic->string, kind))
            g_hash_table_insert(by_name, topic->string + strlen(kind), topic);

    for (guint i = 0; i < found->len; i++) {
        const char *name = names->pdata[g_array_index(found, guint, i)];
        g_ptr_array_add(topics->said, g_strconcat(kind, name, NULL));
        g_hash_table_remove(by_name, name);
    }
    for (guint number = 0; number < names->len && g_hash_table_size(by_name); number++) {
        if (!(topic = g_hash_table_lookup(by_name, names->pdata[number])))
            continue;
        g_array_append_val(found, number);
        if (!pf_json_get(topics->carried, topic->string))
            pf_json_put_int(topics->carried, topic->string, topic->valueint);
    }
}
