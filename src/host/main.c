/*
 * router-host load MODULE              serves a module
 * router-host run PATH HOME            serves an executable
 * router-host run-for-turns PATH HOME
 */
#include "host/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_ANSWER (128 << 20) /* only bounds our memory: the daemon's limits are lower */

static char **arguments;
static PfFrame answer;
static char failure[1024];

static void send_frame(const PfFrame *frame)
{
    for (size_t done = 0; done < frame->len;) {
        ssize_t sent = TEMP_FAILURE_RETRY(write(PF_WIRE_FD, frame->data + done, frame->len - done));
        if (sent < 0)
            _exit(0);
        done += (size_t)sent;
    }
}

void pf_host_exchange(PfFrame *frame)
{
    send_frame(frame);
    frame->len = 0;
    while (pf_frame_state(frame, SIZE_MAX) != PF_FRAME_WHOLE)
        if (pf_frame_read(frame, PF_WIRE_FD) <= 0)
            _exit(0);
}

static void add_key(struct pf_call *call, const char *key)
{
    if (key && answer.len < MAX_ANSWER)
        pf_frame_add(&answer, key);
}

__attribute__((format(printf, 2, 3))) static int fail(struct pf_call *call, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(failure, sizeof failure, format, args);
    va_end(args);
    return -1;
}

static const struct pf_router *load(const char *path)
{
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct pf_router *router = module ? dlsym(module, "prismfacet_router") : NULL;
    if (!module) {
        const char *why = dlerror();
        fail(NULL, "%s", strncmp(why, "/proc/", 6) == 0 ? strchr(why, ' ') + 1 : why);
    } else if (!router) {
        fail(NULL, "it does not define prismfacet_router");
    } else if (router->abi != PF_ROUTER_ABI) {
        fail(NULL, "it has ABI version %u and we have version %d; build it again", router->abi,
             PF_ROUTER_ABI);
    } else if (!router->resolve) {
        fail(NULL, "its prismfacet_router has no resolve function");
    } else {
        return router;
    }
    return NULL;
}

static int run_executable(struct pf_call *call)
{
    return pf_host_run(call, arguments[0], arguments[1]);
}

static const struct pf_router *set_up(const char *mode)
{
    static struct pf_router executable = {.resolve = run_executable};
    executable.flags = strcmp(mode, "run") == 0 ? 0 : PF_ROUTER_WANTS_TURN;
    return strcmp(mode, "load") == 0 ? load(arguments[0]) : &executable;
}

static int serve(const struct pf_router *router, const PfFrame *question)
{
    struct pf_call call = {.key = add_key, .fail = fail, .read = pf_host_read};
    call.router = pf_frame_next(question, NULL);
    call.agent = pf_frame_next(question, call.router);
    call.ego = pf_frame_next(question, call.agent);
    call.context = pf_frame_next(question, call.ego);
    call.message = pf_frame_next(question, call.context);

    fail(NULL, "it failed, and gave no reason");
    pf_frame_start(&answer, PF_WIRE_KEYS);
    if (pf_frame_type(question) == PF_WIRE_ASK)
        return router->resolve(&call);
    return router->agents ? router->agents(&call) : 0;
}

int main(int argc, char **argv)
{
    if (argc < 3 || fcntl(PF_WIRE_FD, F_SETFD, FD_CLOEXEC) < 0) {
        fputs("router-host is started by prismfacet\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    pf_frame_start(&answer, PF_WIRE_HELLO);
    send_frame(&answer);

    arguments = argv + 2;
    const struct pf_router *router = set_up(argv[1]);
    int result = router ? 0 : -1;
    if (router) {
        char flags[16];
        snprintf(flags, sizeof flags, "%u", router->flags);
        pf_frame_start(&answer, PF_WIRE_READY);
        pf_frame_add(&answer, flags);
    }
    for (PfFrame question = {0};; pf_host_end_call()) {
        if (result != 0) {
            pf_frame_start(&answer, PF_WIRE_FAILED);
            pf_frame_add(&answer, failure);
        }
        pf_host_exchange(&answer);
        PfFrame spare = question;
        question = answer;
        answer = spare;
        result = router ? serve(router, &question) : -1;
    }
}
