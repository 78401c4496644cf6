#include "service/reader.h"

#include <fcntl.h>
#include <unistd.h>

/*
 * A look at /proc costs as much as a warm read, so the names of busy readers are remembered. A
 * process that has read only a few times is looked at each time, as a shell may be about to exec.
 */
#define LOOKS_BEFORE_TRUST 4
#define NAME_LIFE (5 * PF_SECOND)

typedef struct {
    pid_t pid;
    uid_t uid;
    unsigned looks;
    int64_t looked; /* when the last one was */
    PfProgramName name;
} Known;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the next */
static Known known[256];                                 /* by pid; a clash only costs a look */

PfReader pf_reader_parent(const char *via)
{
    return (PfReader){geteuid(), via, .pid = getppid()};
}

/* The start of a file of /proc, followed by NULs. */
typedef struct {
    char text[1024];
} ProcFile;

static ProcFile read_proc(pid_t pid, const char *name)
{
    char path[64];
    ProcFile file = {0};
    g_snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    pf_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, file.text, sizeof file.text - 2) > 0 ? file : (ProcFile){0};
}

/* A program may have put a title such as "npm exec tool" in place of its path. */
static PfProgramName name_in(const char *path)
{
    PfProgramName name = {0};
    const char *end = path + strcspn(path, *path == '/' ? "" : " ");
    const char *slash = memrchr(path, '/', (size_t)(end - path));
    const char *start = slash ? slash + 1 : path + (*path == '-'); /* as in a login shell's */
    memcpy(name.text, start, MIN((size_t)(end - start), sizeof name.text - 1));
    for (char *at = name.text; *at; at++)
        *at = g_ascii_isprint(*at) ? *at : '?';
    return name;
}

/*
 * The command line names the program, since threads name themselves as they like: Node calls even
 * its first one "MainThread". That thread's name only tells a script from its interpreter.
 */
static PfProgramName look_up(pid_t pid)
{
    ProcFile command = read_proc(pid, "cmdline");
    PfProgramName program = name_in(command.text);
    PfProgramName script = name_in(command.text + strlen(command.text) + 1);
    if (!*script.text)
        return program;

    ProcFile status = read_proc(pid, "status");
    const char *line = strstr(status.text, "\nTgid:");
    pid_t leader = line ? (pid_t)g_ascii_strtoll(line + strlen("\nTgid:"), NULL, 10) : pid;
    ProcFile thread = read_proc(leader, "comm");
    const size_t kept_by_kernel = 15;
    return strncmp(g_strchomp(thread.text), script.text, kept_by_kernel) == 0 ? script : program;
}

static bool recall(const Known *entry, const PfReader *reader, PfProgramName *name)
{
    PF_LOCK(&lock);
    *name = entry->name;
    return entry->pid == reader->pid && entry->uid == reader->uid &&
           entry->looks >= LOOKS_BEFORE_TRUST && pf_now() - entry->looked < NAME_LIFE;
}

PfProgramName pf_reader_program(const PfReader *reader)
{
    if (reader->program || reader->pid <= 0)
        return name_in(reader->program ? reader->program : "");
    PfProgramName name;
    Known *entry = &known[(size_t)reader->pid % G_N_ELEMENTS(known)];
    if (recall(entry, reader, &name))
        return name;

    name = look_up(reader->pid);
    PF_LOCK(&lock);
    bool same = entry->pid == reader->pid && g_str_equal(entry->name.text, name.text);
    *entry = (Known){reader->pid, reader->uid, same ? entry->looks + 1 : 1, pf_now(), name};
    return name;
}
