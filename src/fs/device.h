/* The keeper's hold on a mount: making it, its descriptor of /dev/fuse, and taking it down. */
#pragma once

#include "base/base.h"

#include <signal.h>

typedef struct PfDevice PfDevice; /* a shared value; the last unref unmounts */

/* The source of the mount is its `home`, which is how the commands find it. */
PfDevice *pf_device_mount(const char *folder, const char *home, bool shared, GError **error);
/* It does not block. */
int pf_device_fd(const PfDevice *device);
/* The mount's device number, as "major:minor". */
const char *pf_device_number(const PfDevice *device);

/* The signals that end a mount, whether the keeper or the daemon gets them. */
sigset_t pf_stop_signals(void);
