#include "history/line.h"

static cJSON *describe(const PfRecord *record, size_t text_bytes, cJSON *sources)
{
    cJSON *object = cJSON_CreateObject();
    pf_json_put_int(object, "timestampMs", record->time_ms);
    pf_json_put(object, "agent", record->agent);
    pf_json_put(object, "session", *record->session ? record->session : NULL);
    pf_json_put(object, "promptHash", record->hash);
    pf_json_put_int(object, "bytes", (int64_t)text_bytes);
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

/* Every turn comes through here, and counting the escapes is far quicker than writing them. */
size_t pf_record_line_bytes(const PfRecord *record)
{
    static const char escaped[] = "\"\\\b\f\n\r\t"; /* these take two bytes */
    static const char numbered[] = "\1\2\3\4\5\6\7\13\16\17\20\21\22\23\24\25\26\27\30\31\32\33\34"
                                   "\35\36\37"; /* and these six, as \u0001 does */
    pf_auto(PfText) empty = line_with(record, "");
    size_t bytes = empty->len + strlen(record->text);
    for (const char *at = record->text; (at = strpbrk(at, escaped)); at++)
        bytes += 1;
    for (const char *at = record->text; (at = strpbrk(at, numbered)); at++)
        bytes += 5;
    return bytes;
}
