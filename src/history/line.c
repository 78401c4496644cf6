#include "history/line.h"

#define RUN \
    48 /* the escapes of so many bytes add up within one, so compilers count them in parallel */

static cJSON *describe(const PfRecord *record, size_t text_bytes, cJSON *sources)
{
    cJSON *object = cJSON_CreateObject();
    pf_json_put_int(object, "timestampMs", record->time_ms);
    pf_json_put(object, "agent", record->agent);
    pf_json_put(object, "session", *record->session ? record->session : NULL);
    pf_json_put(object, "promptHash", record->hash);
    pf_json_put_int(object, "bytes", (int64_t)text_bytes);
    g_autoptr(cJSON) details = record->details ? cJSON_Parse(record->details) : NULL;
    const cJSON *member;
    cJSON_ArrayForEach (member, details)
        if (member->string)
            cJSON_AddItemToObject(object, member->string, cJSON_Duplicate(member, true));
    cJSON_AddItemToObject(object, "sourceDigest", sources);
    return object;
}

cJSON *pf_record_summary(const PfRecord *record, size_t text_bytes)
{
    return describe(record, text_bytes, cJSON_Parse(record->sources));
}

static PfText *line_with(const PfRecord *record, const char *text)
{
    g_autoptr(cJSON) line =
        describe(record, strlen(record->text), cJSON_CreateRaw(record->sources));
    cJSON_AddItemToObject(line, "compiledText", cJSON_CreateStringReference(text));
    return pf_json_print(line, false);
}

PfText *pf_record_line(const PfRecord *record)
{
    return line_with(record, record->text);
}

/* How many bytes JSON adds to this one: 1 as in \n, or 5 as in \u0001. */
static uint8_t escape_bytes(uint8_t byte)
{
    bool lettered = (byte >= '\b') & (byte <= '\r') & (byte != '\v');
    return (uint8_t)((byte == '"') + (byte == '\\') + 5 * (byte < ' ') - 4 * lettered);
}

/* Every turn comes through here, and counting the escapes is far quicker than writing them. */
size_t pf_record_line_bytes(const PfRecord *record)
{
    pf_auto(PfText) empty = line_with(record, "");
    const uint8_t *text = (const uint8_t *)record->text;
    size_t left = strlen(record->text);
    size_t bytes = empty->len + left;
    for (; left >= RUN; left -= RUN, text += RUN) {
        uint8_t added = 0;
        for (size_t i = 0; i < RUN; i++)
            added += escape_bytes(text[i]);
        bytes += added;
    }
    while (left--)
        bytes += escape_bytes(*text++);
    return bytes;
}
