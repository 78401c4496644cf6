/* mount, which is the keeper and each of its daemons, and unmount. */
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "cli/cli.h"
#include "fs/fs.h"
#include "fs/keeper.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_PATIENCE_MS 3000

typedef struct {
    PfCall *call;
    const char *folder;
    int lock;   /* keeps a second mount out until this one is in the table */
    int parent; /* a socket to the process that waits for us, or -1 in the foreground */
} Start;

static cJSON *mount_report(const PfCall *call, const char *folder)
{
    cJSON *report = cJSON_CreateObject();
    pf_json_put(report, "mount", folder);
    pf_json_put(report, "home", call->folders.home);
    return report;
}

void pf_print_mount(PfReport *out, const cJSON *report)
{
    pf_report_line(out, PF_PLAIN, "Serving %s on %s", pf_json_string(report, "home"),
                   pf_json_string(report, "mount"));
}

static void let_go_of_terminal(void)
{
    pf_autofd int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
}

static void notify_systemd(void)
{
    const char *path = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path ||
        g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return;
    if (*path == '@')
        address.sun_path[0] = '\0';
    pf_autofd int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sendto(fd, "READY=1", strlen("READY=1"), 0, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)));
}

static void announce(void *data)
{
    Start *start = data;
    pf_close(&start->lock);
    notify_systemd();
    g_autoptr(cJSON) report = mount_report(start->call, start->folder);
    pf_output_report(start->call, pf_print_mount, report);
    if (start->parent < 0)
        return;
    let_go_of_terminal();
    send(start->parent, "", 1, 0);
    pf_close(&start->parent);
}

/* The caller of a background mount hears of problems now, as well as the log later. */
static void tell_of_problems(const char *folder)
{
    g_autoptr(cJSON) status = pf_read_status(folder, NULL);
    const cJSON *problem;
    cJSON_ArrayForEach (problem, pf_json_get(status, "problems"))
        pf_complain("problem: %s", problem->valuestring);
}

/* Returns true in the keeper. The parent returns false once that is serving, or has failed. */
static bool detach(Start *start, GError **error)
{
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (child < 0)
        return pf_fail_errno(error, "cannot start the keeper");
    if (child == 0) {
        setsid();
        pf_close(&start->lock); /* the parent holds it */
        start->parent = STDERR_FILENO + 1;
        dup3(ends[1], start->parent, O_CLOEXEC);
        /* Or the caller's pipes and locks would last as long as we do. */
        closefrom(start->parent + 1);
        return true;
    }
    char ready;
    close(ends[1]);
    if (read(ends[0], &ready, 1) != 1) {
        waitpid(child, NULL, 0);
        start->call->status = 1;
    }
    close(ends[0]);
    return false;
}

static bool find_group(const char *name, gid_t *gid, GError **error)
{
    const struct group *group = name ? getgrnam(name) : NULL;
    guint64 number = group ? group->gr_gid : PF_NO_GROUP;
    if (name && !group && !g_ascii_string_to_unsigned(name, 10, 0, PF_NO_GROUP - 1, &number, NULL))
        return pf_fail(error, PF_ERROR_INVALID, "there is no group \"%s\"", name);
    *gid = (gid_t)number;
    return true;
}

static bool prepare(const PfCall *call, const char *folder, GError **error)
{
    while (pf_is_mounted(folder)) {
        if (!pf_is_dead_mount(folder))
            return pf_fail(error, PF_ERROR_EXISTS, "PrismFacet is already mounted on %s", folder);
        if (!pf_unmount(folder, true, error))
            return false;
    }
    const char *own[] = {call->folders.home, call->folders.state};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
        g_autofree char *real = pf_resolve_mountpoint(own[i]);
        if (pf_path_below(folder, real))
            return pf_fail(error, PF_ERROR_INVALID, "a mount on %s would hide %s", folder, own[i]);
    }
    return g_mkdir_with_parents(folder, 0755) == 0 ||
           pf_fail_errno(error, "cannot mount on %s", folder);
}

/*
 * The program is named as we were started, symlinks and all, so that each new daemon is the one
 * that is installed there by then.
 */
static char **daemon_command(const PfCall *call, const char *folder, gid_t group)
{
    const char *program = (const char *)getauxval(AT_EXECFN);
    g_autofree char *here = g_get_current_dir();
    GPtrArray *command = pf_strings_new();
    g_ptr_array_add(command, g_build_filename(*program == '/' ? "/" : here, program, NULL));
    pf_strings_add(command, "mount");
    pf_strings_add(command, "--home=%s", call->folders.home);
    pf_strings_add(command, "--state=%s", call->folders.state);
    if (group != PF_NO_GROUP)
        pf_strings_add(command, "--allow-group=%u", group);
    for (PfOptionId flag = PF_OPT_FOREGROUND; flag <= PF_OPT_READ_ONLY; flag++)
        if (pf_call_get(call, flag))
            pf_strings_add(command, "--%s", pf_options[flag].name);
    pf_strings_add(command, "%s", folder);
    return pf_strings_end(command);
}

static void start_log(const PfCall *call)
{
    g_autofree char *log = g_build_filename(call->folders.state, PF_LOG_FILE, NULL);
    if (pf_call_get(call, PF_OPT_FOREGROUND))
        pf_log_to_stderr();
    else
        pf_log_to_file(log);
    signal(SIGPIPE, SIG_IGN);
}

/* The keeper tells the user why its daemon did not start. */
static void run_daemon(PfCall *call)
{
    g_autoptr(GError) error = NULL;
    gid_t group;
    if (!pf_call_get(call, PF_OPT_FOREGROUND))
        let_go_of_terminal();
    start_log(call);
    call->service = pf_service_new(
        &call->folders, (PfServiceOptions){true, pf_call_get(call, PF_OPT_READ_ONLY) != NULL});
    if (pf_fs_join_keeper(&error) &&
        find_group(pf_call_get(call, PF_OPT_ALLOW_GROUP), &group, &error) &&
        pf_service_ready(call->service, &error)) {
        pf_fs_serve(call->service, group);
        return;
    }
    pf_fs_give_up(error);
    call->status = 1;
}

cJSON *pf_run_mount(PfCall *call, GError **error)
{
    if (pf_fs_has_keeper()) {
        run_daemon(call);
        return NULL;
    }
    g_autofree char *usual = call->args[0] ? NULL : pf_default_mountpoint();
    g_autofree char *folder = pf_resolve_mountpoint(usual ? usual : call->args[0]);
    g_autofree char *above = g_path_get_dirname(folder);
    g_mkdir_with_parents(above, 0755);
    Start start = {call, folder, open(above, O_RDONLY | O_DIRECTORY | O_CLOEXEC), -1};
    pf_io_lock(start.lock, 5 * PF_SECOND);
    gid_t group;
    if (!find_group(pf_call_get(call, PF_OPT_ALLOW_GROUP), &group, error) ||
        !prepare(call, folder, error))
        return NULL;
    if (!pf_call_get(call, PF_OPT_FOREGROUND) && !detach(&start, error)) {
        if (!call->status && !*error)
            tell_of_problems(folder);
        return NULL;
    }

    g_auto(GStrv) command = daemon_command(call, folder, group);
    PfKeeperOptions options = {folder,  call->folders.home, group != PF_NO_GROUP,
                               command, announce,           &start};
    start_log(call);
    if (chdir("/") == 0 || pf_fail_errno(error, "/"))
        pf_keeper_run(&options, error);
    return NULL;
}

/* A pidfd of the daemon's parent, which is the last of a mount's processes to end; or -1. */
static int open_keeper(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, PF_CONTROL_FOLDER, "pid", NULL);
    g_autofree char *pid = NULL;
    if (!g_file_get_contents(path, &pid, NULL, NULL))
        return -1;
    g_autofree char *status_path = g_strdup_printf("/proc/%s/status", g_strchomp(pid));
    g_autofree char *status = NULL;
    g_file_get_contents(status_path, &status, NULL, NULL);
    const char *line = status ? strstr(status, "\nPPid:") : NULL;
    return line ? pidfd_open((pid_t)g_ascii_strtoll(strchr(line, ':') + 1, NULL, 10), 0) : -1;
}

cJSON *pf_run_unmount(PfCall *call, GError **error)
{
    g_autofree char *folder = pf_find_mount(call, call->args[0], error);
    if (!folder)
        return NULL;
    pf_autofd int keeper = open_keeper(folder);
    if (!pf_unmount(folder, pf_is_dead_mount(folder), error))
        return NULL;

    /* The keeper stays if the mount is also bound elsewhere, so this wait has an end. */
    if (keeper >= 0)
        poll(&(struct pollfd){keeper, POLLIN, 0}, 1, EXIT_PATIENCE_MS);
    return mount_report(call, folder);
}

void pf_print_unmount(PfReport *out, const cJSON *report)
{
    pf_report_line(out, PF_PLAIN, "Unmounted %s", pf_json_string(report, "mount"));
}
