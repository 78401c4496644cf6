/* The files that a router reads through the daemon. Each version is sent only once. */
#include "host/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FILES_CACHED 16 /* between calls */

typedef struct Copy {
    struct Copy *next; /* newer first, so a path's older versions are never found */
    char *path;
    PfFrame frame; /* holds the text */
    struct pf_file file;
} Copy;

static Copy *copies;

static Copy *find(const char *path)
{
    Copy *copy = copies;
    while (copy && strcmp(copy->path, path) != 0)
        copy = copy->next;
    return copy;
}

static const Copy *add_copy(const char *path, PfFrame *frame)
{
    const char *version = pf_frame_next(frame, NULL);
    const char *text = pf_frame_next(frame, version);
    Copy *copy = malloc(sizeof *copy);
    if (!copy)
        abort();
    *copy = (Copy){copies, strdup(path), *frame, {text, strlen(text), strtoull(version, NULL, 10)}};
    *frame = (PfFrame){0};
    return copies = copy;
}

int pf_host_read(struct pf_call *call, const char *path, struct pf_file *file)
{
    const Copy *copy = find(path);
    char version[24];
    snprintf(version, sizeof version, "%llu", copy ? copy->file.version : 0);

    __attribute__((cleanup(pf_frame_clear))) PfFrame frame = {0};
    pf_frame_start(&frame, PF_WIRE_GET);
    pf_frame_add(&frame, path);
    pf_frame_add(&frame, version);
    pf_host_exchange(&frame);

    *file = (struct pf_file){"", 0, 0};
    if (pf_frame_type(&frame) == PF_WIRE_MISSING)
        return 0;
    if (pf_frame_type(&frame) == PF_WIRE_FAILED)
        return call->fail(call, "%s", pf_frame_next(&frame, NULL));
    if (!copy || strcmp(pf_frame_next(&frame, NULL), version) != 0)
        copy = add_copy(path, &frame);
    *file = copy->file;
    return 1;
}

void pf_host_end_call(void)
{
    int count = 0;
    for (Copy **link = &copies, *copy; (copy = *link);) {
        if (find(copy->path) == copy && count++ < FILES_CACHED) {
            link = &copy->next;
            continue;
        }
        *link = copy->next;
        pf_frame_clear(&copy->frame);
        free(copy->path);
        free(copy);
    }
}
