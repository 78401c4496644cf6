#include "cli/cli.h"

#include "base/io.h"

#include <fcntl.h>
#include <unistd.h>

void pf_call_clear(PfCall *call)
{
    pf_unref(call->engine);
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

bool pf_call_number(const PfCall *call, PfOptionId option, int64_t *number, GError **error)
{
    const char *value = pf_call_get(call, option);
    return !value || g_ascii_string_to_signed(value, 10, 0, INT64_MAX, number, NULL) ||
           pf_fail(error, PF_ERROR_USAGE, "--%s takes a whole number, not \"%s\"",
                   pf_options[option].name, value);
}

PfEngine *pf_call_engine(PfCall *call)
{
    if (!call->engine)
        call->engine = pf_engine_new(
            &call->folders, (PfEngineOptions){.resident = pf_call_get(call, PF_OPT_WATCH) != NULL});
    return call->engine;
}

PfEngine *pf_call_ready_engine(PfCall *call, GError **error)
{
    return pf_engine_ready(pf_call_engine(call), error) ? call->engine : NULL;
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
