/*
 * The list of forgotten conversations, which stops one from coming back after it is erased.
 *
 * A daemon may still hold the session's turn, and would record it when it is next read. So each
 * forget adds a line to a list: a hash of the agent and the session. A turn notes how long the list
 * was when it was written, and is not recorded if its session was listed after that.
 *
 * A forgotten text is listed as "text LENGTH CHECKSUM". The checksum has only 32 bits, which is
 * enough to know the text in such a turn, and too little to tell what a secret was.
 */
#include "history/private.h"
#include "state/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define TEXT_MARK "text "
#define RADIX UINT64_C(0x9E3779B97F4A7C15)

static char *line_for(const char *agent, const char *session)
{
    g_autofree char *name = g_strconcat(agent, "/", session, NULL);
    return g_strdup_printf("%.16s\n", pf_digest(name, strlen(name)).hex);
}

uint64_t pf_history_forget_mark(const PfHistory *history)
{
    return 1 + pf_state_forgotten_size(history->folder);
}

/* The bytes as the digits of a number, so that a search can add one and drop one at each step. */
static uint64_t roll(const char *text, size_t len)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < len; i++)
        sum = (sum + (uint8_t)text[i]) * RADIX;
    return sum;
}

/* `numbers` is the rest of a line after TEXT_MARK. */
static bool has_listed_text(const char *text, char *numbers)
{
    size_t len = g_ascii_strtoull(numbers, &numbers, 10);
    uint64_t checksum = g_ascii_strtoull(numbers, NULL, 10);
    if (strnlen(text, len) < len)
        return false;
    uint64_t weight = 1; /* of the first byte */
    for (size_t i = 0; i < len; i++)
        weight *= RADIX;
    uint64_t sum = roll(text, len);
    for (; sum >> 32 != checksum && text[len]; text++)
        sum = (sum - weight * (uint8_t)text[0] + (uint8_t)text[len]) * RADIX;
    return sum >> 32 == checksum;
}

bool pf_forgotten_has(const PfHistory *history, const PfRecord *record)
{
    if (!record->forget_mark || record->forget_mark == pf_history_forget_mark(history))
        return false;
    g_autofree char *list = NULL;
    size_t size = 0;
    if (!g_file_get_contents(history->forgotten, &list, &size, NULL))
        return false;
    g_autofree char *line = line_for(record->agent, record->session);
    size_t from = record->forget_mark - 1 <= size ? record->forget_mark - 1 : 0;
    for (char *at = list + from; (at = strstr(at, TEXT_MARK)); at++)
        if (has_listed_text(record->text, at + strlen(TEXT_MARK)))
            return true;
    return memmem(list + from, size - from, line, strlen(line));
}

/* Under the spool's lock, so that a record either is in the spool by now or will see the line. */
static bool add_line(PfHistory *history, const char *line, GError **error)
{
    if (!pf_state_prepare(history->folder, history->forgotten, error) ||
        !pf_spool_lock(history->spool, &(PfSpoolState){0}, error))
        return false;
    pf_autofd int fd = open(history->forgotten, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd >= 0)
        errno = ENOSPC; /* which is what a short write means */
    bool listed = (fd >= 0 && write(fd, line, strlen(line)) == (ssize_t)strlen(line)) ||
                  pf_fail_errno(error, "%s", history->forgotten);
    pf_spool_unlock(history->spool);
    return listed;
}

bool pf_forgotten_add(PfHistory *history, const char *agent, const char *session, GError **error)
{
    g_autofree char *line = line_for(agent, session);
    return add_line(history, line, error);
}

/* It is listed as a JSON string's contents too, as a tool's result in a turn would have it. */
bool pf_forgotten_add_text(PfHistory *history, const char *text, GError **error)
{
    g_autoptr(GString) quoted = g_string_new(NULL);
    pf_json_quote(quoted, text);
    g_autofree char *lines =
        g_strdup_printf(TEXT_MARK "%zu %u\n" TEXT_MARK "%zu %u\n", strlen(text),
                        (unsigned)(roll(text, strlen(text)) >> 32), quoted->len - 2,
                        (unsigned)(roll(quoted->str + 1, quoted->len - 2) >> 32));
    return add_line(history, lines, error);
}
