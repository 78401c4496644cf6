/* The sections that hold chat text, each piece inside a fence that it cannot close. */
#include "compose/composer.h"

#include "compose/markdown.h"
#include "compose/message.h"
#include "source/decode.h"

static PfPart *add_fenced(PfComposer *composer, const PfSection *section, const char *name,
                          const char *heading, const char *untrusted)
{
    PfPart *part = pf_build_add_part(composer->build, section->kind, name);
    pf_auto(PfText) text = pf_tidy(untrusted, strlen(untrusted));
    part->by_message = true;
    if (!text->len) {
        part->status = PF_PART_EMPTY;
        return part;
    }
    g_autofree char *fence = g_strnfill(MAX(pf_longest_run(text->str, '`') + 1, 3), '`');
    part->text = pf_text_from(
        g_strconcat("## ", heading, "\n\n", fence, "text\n", text->str, "\n", fence, NULL));
    return part;
}

void pf_add_history(PfComposer *composer, const PfSection *section)
{
    const cJSON *history = composer->recipe->turn->history;
    size_t window = composer->recipe->history_window;
    size_t left = (size_t)cJSON_GetArraySize(history);
    if (left > window)
        pf_part_note(pf_build_add_part(composer->build, section->kind, "older messages"),
                     PF_PART_SKIPPED, "%zu are beyond historyWindow (%zu)", left - window, window);

    const cJSON *message;
    cJSON_ArrayForEach (message, history) {
        if (left-- > window)
            continue;
        /* The role is chat text too, and stands outside the fence. */
        const char *role = pf_message_role(message);
        role = pf_is_word(role, "._-") ? role : "other";
        g_autofree char *heading = g_strconcat("Chat history: ", role, NULL);
        g_autofree char *content = pf_message_text(message);
        add_fenced(composer, section, role, heading, content)->optional = true;
    }
}

void pf_add_memory(PfComposer *composer, const PfSection *section)
{
    g_auto(GStrv) pointers = pf_json_to_strv(composer->recipe->turn->memory);
    g_autofree char *text = pointers ? g_strjoinv("\n", pointers) : NULL;
    if (text)
        add_fenced(composer, section, "memory", "Memory pointers", text);
}

void pf_add_summary(PfComposer *composer, const PfSection *section)
{
    const char *summary = composer->recipe->turn->summary;
    if (summary)
        add_fenced(composer, section, "summary", "Chat summary", summary);
}

void pf_add_input(PfComposer *composer, const PfSection *section)
{
    add_fenced(composer, section, "message", "Current input", composer->recipe->turn->message);
}
