/* render: the mount's bytes, for places without FUSE. */
#include "base/io.h"
#include "cli/cli.h"
#include "cli/rendered.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define WATCH_TICK (250 * PF_MS) /* for what inotify cannot see */
#define WATCH_PAUSE (10 * PF_MS)

/* One pass over the outputs. */
typedef struct {
    PfCall *call;
    GHashTable *done; /* by path: the hash that it was last found to hold */
    GPtrArray *written;
    GPtrArray *removed;
    GPtrArray *problems;
    size_t files;
} Pass;

static volatile sig_atomic_t stopping;

static bool holds_text(const char *path, const struct stat *st, const PfText *text)
{
    pf_auto(PfText) there =
        (size_t)st->st_size == text->len ? pf_read_argument(path, text->len, NULL) : NULL;
    return pf_text_equal(there, text);
}

static bool is_open_as(int fd, const struct stat *st)
{
    struct stat own;
    return fstat(fd, &own) == 0 && own.st_dev == st->st_dev && own.st_ino == st->st_ino;
}

/* A FIFO or a device cannot be replaced. */
static bool write_in_place(const char *path, const PfText *text, GError **error)
{
    FILE *file = fopen(path, "ae");
    bool ok = file && fputs(text->str, file) >= 0;
    return (file && fclose(file) == 0 && ok) || pf_fail_errno(error, "cannot write %s", path);
}

static bool write_prompt(Pass *pass, PfPrompt *prompt, const char *path, GError **error)
{
    const PfBuild *build = prompt->build;
    struct stat st;
    bool exists = stat(path, &st) == 0;
    pass->files++;
    pf_build_problems(build, pass->problems);
    pf_service_serve(pass->call->service, prompt, pf_reader_parent("render"));
    if (exists && g_strcmp0(g_hash_table_lookup(pass->done, path), build->hash.hex) == 0)
        return true;

    if (exists && (is_open_as(STDOUT_FILENO, &st) || is_open_as(STDERR_FILENO, &st))) {
        fputs(build->text->str, is_open_as(STDOUT_FILENO, &st) ? stdout : stderr); /* /dev/stdout */
        return true;
    }
    bool special = exists && !S_ISREG(st.st_mode);
    if (special || !exists || !holds_text(path, &st, build->text)) {
        if (special ? !write_in_place(path, build->text, error)
                    : !pf_io_replace(path, build->text, (PfReplace){0}, error))
            return false;
        pf_strings_add(pass->written, "%s", path);
    }
    g_hash_table_insert(pass->done, g_strdup(path), g_strdup(build->hash.hex));
    return true;
}

/* One agent's failure does not keep the others from their prompts. The first is the result. */
static bool write_all(Pass *pass, const char *output, GError **error)
{
    PfService *service = pass->call->service;
    pf_service_freeze(service);
    g_autoptr(GPtrArray) agents = pf_service_agents(service, error);
    if (!agents)
        return false;
    if (g_mkdir_with_parents(output, ACCESSPERMS) != 0)
        return pf_fail_errno(error, "cannot make the folder %s", output);
    pf_auto(PfRendered) rendered = pf_rendered_load(output, pass->call->folders.home, service);
    pf_rendered_prune(rendered, agents, pass->removed, pass->problems);

    bool ok = true;
    for (guint i = 0; i < agents->len && !stopping; i++) {
        g_autofree char *folder = g_build_filename(output, agents->pdata[i], NULL);
        g_autofree char *path = g_build_filename(folder, PF_RENDERED_FILE, NULL);
        pf_auto(PfPrompt) prompt = pf_service_prompt(service, agents->pdata[i], ok ? error : NULL);
        if (!g_hash_table_contains(pass->done, path) || !g_file_test(folder, G_FILE_TEST_EXISTS))
            mkdir(folder, ACCESSPERMS);
        if (prompt && write_prompt(pass, prompt, path, ok ? error : NULL))
            pf_rendered_note(rendered, agents->pdata[i], prompt->build->hash.hex);
        else
            ok = false;
        pf_progress(i + 1, agents->len);
    }
    return pf_rendered_save(rendered, ok ? error : NULL) && ok;
}

static cJSON *write_outputs(PfCall *call, GHashTable *done, GPtrArray *problems, GError **error)
{
    const char *output = pf_call_get(call, PF_OPT_OUTPUT);
    g_autoptr(GPtrArray) written = pf_strings_new();
    g_autoptr(GPtrArray) removed = pf_strings_new();
    Pass pass = {call, done, written, removed, problems, 0};
    pf_auto(PfPrompt) prompt = call->args[0] ? pf_call_prompt(call, call->args[0], error) : NULL;
    if (!(call->args[0] ? prompt && write_prompt(&pass, prompt, output, error)
                        : write_all(&pass, output, error)))
        return NULL;
    pf_service_problems(call->service, problems);
    pf_service_flush(call->service, problems);

    cJSON *report = cJSON_CreateObject();
    pf_json_put_int(report, "files", (int64_t)pass.files);
    pf_json_put_strings(report, "written", written);
    if (removed->len)
        pf_json_put_strings(report, "removed", removed);
    return report;
}

void pf_print_render(PfReport *out, const cJSON *report)
{
    const cJSON *written = pf_json_get(report, "written");
    int count = cJSON_GetArraySize(written);
    const cJSON *path;
    cJSON_ArrayForEach (path, pf_json_get(report, "removed"))
        pf_report_line(out, PF_PLAIN, "Removed %s", path->valuestring);
    if (count == 1)
        pf_report_line(out, PF_PLAIN, "Wrote %s", written->child->valuestring);
    else
        pf_report_line(out, PF_PLAIN, "Wrote %s; %s unchanged", pf_word_plural(count, "file").text,
                       pf_word_count(pf_json_int(report, "files") - count).text);
}

static void stop(int signal)
{
    stopping = true;
}

static void watch(PfCall *call, GHashTable *done)
{
    g_auto(GStrv) told = NULL;
    signal(SIGINT, stop);
    signal(SIGTERM, stop);
    for (int64_t tidied = 0; !stopping; pf_service_wait(call->service, WATCH_TICK)) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GPtrArray) problems = pf_strings_new();
        g_autoptr(cJSON) report = write_outputs(call, done, problems, &error);
        if (error)
            pf_strings_add(problems, "%s", error->message);
        else if (pf_json_get(report, "written")->child || pf_json_get(report, "removed"))
            pf_output_report(call, pf_print_render, report);
        pf_strings_sort_unique(problems);
        if (!pf_strv_equal(told, (char **)problems->pdata))
            pf_complain_of(problems);
        pf_set(&told, pf_strings_end(g_steal_pointer(&problems)), g_strfreev);

        if (pf_now() - tidied > PF_SECOND) {
            pf_service_tidy(call->service);
            tidied = pf_now();
        }
        pf_sleep(WATCH_PAUSE);
    }
}

static bool check_usage(const PfCall *call, GError **error)
{
    bool all = pf_call_get(call, PF_OPT_ALL);
    bool many = all || pf_call_get(call, PF_OPT_WATCH);
    const char *mistake = NULL;
    if (all == (call->args[0] != NULL))
        mistake = "render takes an AGENT or --all";
    else if (many && !pf_call_get(call, PF_OPT_OUTPUT))
        mistake = "--all and --watch need -o";
    else if (many && pf_call_has_turn(call))
        mistake = "--all and --watch take no turn";
    return mistake ? pf_fail(error, PF_ERROR_USAGE, "%s", mistake)
                   : pf_call_check_session(call, error);
}

static cJSON *print_prompt(PfCall *call, GPtrArray *problems, GError **error)
{
    pf_auto(PfPrompt) prompt = pf_call_prompt(call, call->args[0], error);
    if (!prompt)
        return NULL;
    pf_service_serve(call->service, prompt, pf_reader_parent("render"));
    pf_service_flush(call->service, problems);
    pf_service_problems(call->service, problems);
    pf_build_problems(prompt->build, problems);
    if (pf_call_get(call, PF_OPT_JSON))
        return pf_describe_prompt(call, prompt);
    pf_output_text(prompt->build->text);
    return NULL;
}

cJSON *pf_run_render(PfCall *call, GError **error)
{
    if (!check_usage(call, error) || !pf_service_ready(pf_call_service(call), error))
        return NULL;
    g_autoptr(GHashTable) done = pf_table_new(g_free);
    g_autoptr(GPtrArray) problems = pf_strings_new();
    cJSON *report = NULL;
    if (pf_call_get(call, PF_OPT_WATCH))
        watch(call, done);
    else if (pf_call_get(call, PF_OPT_OUTPUT))
        report = write_outputs(call, done, problems, error);
    else
        report = print_prompt(call, problems, error);
    pf_complain_of(problems);
    /* One file is written in silence, as by a redirection. */
    if (call->args[0] && !pf_call_get(call, PF_OPT_JSON))
        g_clear_pointer(&report, cJSON_Delete);
    return report;
}
