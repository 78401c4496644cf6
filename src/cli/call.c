#include "cli/cli.h"

#include "base/io.h"

#include <fcntl.h>
#include <unistd.h>

void pf_call_clear(PfCall *call)
{
    pf_unref(call->service);
    pf_folders_clear(&call->folders);
    for (size_t i = 0; i < PF_OPT_COUNT; i++)
        g_clear_pointer(&call->values[i], g_ptr_array_unref);
}

void pf_call_set(PfCall *call, PfOptionId option, const char *value)
{
    if (!call->values[option])
        call->values[option] = pf_strings_new();
    g_ptr_array_add(call->values[option], g_strdup(value));
}

const char *pf_call_get(const PfCall *call, PfOptionId option)
{
    const GPtrArray *values = call->values[option];
    return values ? values->pdata[values->len - 1] : NULL;
}

char **pf_call_all(const PfCall *call, PfOptionId option)
{
    return call->values[option] ? (char **)call->values[option]->pdata : NULL;
}

bool pf_call_number(const PfCall *call, PfOptionId option, int64_t *number, GError **error)
{
    const char *value = pf_call_get(call, option);
    return !value || g_ascii_string_to_signed(value, 10, 0, INT64_MAX, number, NULL) ||
           pf_fail(error, PF_ERROR_USAGE, "--%s takes a whole number, not \"%s\"",
                   pf_options[option].name, value);
}

PfService *pf_call_service(PfCall *call)
{
    if (!call->service)
        call->service =
            pf_service_new(&call->folders,
                           (PfServiceOptions){.resident = pf_call_get(call, PF_OPT_WATCH) != NULL});
    return call->service;
}

PfText *pf_read_argument(const char *path, size_t limit, GError **error)
{
    pf_autofd int fd =
        g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    PfText *bytes = fd >= 0 ? pf_io_read(fd, 0, limit, error) : NULL;
    if (fd < 0)
        pf_error_set_errno(error, "cannot be read");
    if (!bytes)
        g_prefix_error(error, "%s: ", path);
    return bytes;
}

static PfTurn *read_turn(const PfCall *call, GError **error)
{
    const char *message = pf_call_get(call, PF_OPT_MESSAGE);
    const char *path = pf_call_get(call, PF_OPT_TURN);
    if (message && path)
        return pf_fail_null(error, PF_ERROR_USAGE, "give --message or --turn, not both");
    pf_auto(PfText) bytes = message ? pf_text_new(message, strlen(message))
                                    : pf_read_argument(path, PF_MAX_SOURCE, error);
    if (!bytes)
        return NULL;
    return message ? pf_turn_from_message("--message", bytes, error)
                   : pf_turn_parse(path, bytes, error);
}

bool pf_call_has_turn(const PfCall *call)
{
    return pf_call_get(call, PF_OPT_MESSAGE) || pf_call_get(call, PF_OPT_TURN);
}

bool pf_call_check_session(const PfCall *call, GError **error)
{
    return !pf_call_get(call, PF_OPT_SESSION) || pf_call_has_turn(call) ||
           pf_fail(error, PF_ERROR_USAGE,
                   "--session names the conversation of a --message or --turn");
}

PfPrompt *pf_call_prompt(PfCall *call, const char *agent, GError **error)
{
    if (!pf_call_has_turn(call))
        return pf_service_prompt(pf_call_service(call), agent, error);
    const char *session = pf_call_get(call, PF_OPT_SESSION);
    pf_auto(PfTurn) turn = read_turn(call, error);
    return turn ? pf_service_turn(pf_call_service(call), agent, session, turn, error) : NULL;
}
