/* The helper process that runs routers. It needs only libc, so it starts fast and stays small. */
#pragma once

#include "router/wire.h"

#include <prismfacet/router.h>

/* Sends `frame` and receives the next one into it. Exits when the other side has gone. */
void pf_host_exchange(PfFrame *frame);

/* The read() of struct pf_call. Call pf_host_end_call() when the router has returned. */
int pf_host_read(struct pf_call *call, const char *path, struct pf_file *file);
void pf_host_end_call(void);

/* Runs the executable at `path`, in `folder`, as the router for `call`. */
int pf_host_run(struct pf_call *call, const char *path, const char *folder);
