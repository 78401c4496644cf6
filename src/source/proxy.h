/*
 * A proxy is a process that makes our calls into file systems that may hang. A thread would not
 * do: once a FUSE server has taken a request, and in any close(), not even SIGKILL ends the wait,
 * so the whole process could not exit. Private to source/.
 */
#pragma once

#include "base/text.h"

#include <limits.h>
#include <sys/stat.h>

typedef enum {
    PF_PROXY_OPEN, /* gives an O_PATH descriptor of `name` in a folder, with `st` and `target` */
    PF_PROXY_STAT, /* gives `st`, fresh from the server */
    PF_PROXY_READ, /* gives a file in memory with the contents, cut somewhere past `limit` */
    PF_PROXY_LIST, /* gives a file in memory with the result of pf_list_folder() */
} PfProxyCall;

typedef struct {
    PfProxyCall call;
    size_t limit;
    char name[PATH_MAX];
} PfProxyRequest;

typedef struct {
    int error; /* an errno, or 0 */
    bool more; /* this only shows that a long read is getting on; another reply follows */
    struct statx st;
    char target[PATH_MAX]; /* of a symlink */
} PfProxyReply;

/* Returns a socket to a new proxy, or -1 with errno set. The proxy ends when that is closed. */
int pf_proxy_start(pid_t *pid);

/* One message, and with it a descriptor or -1. */
bool pf_proxy_send(int socket, const void *message, size_t size, int fd);
bool pf_proxy_receive(int socket, void *message, size_t size, int *fd);

/* These two calls are the same in a proxy and for a local file. `fd` is an O_PATH descriptor. */
int pf_open_name(int folder, const char *name, PfProxyReply *found);
/* The names, sorted and each followed by a slash. NULL with errno set. */
PfText *pf_list_folder(int fd);
