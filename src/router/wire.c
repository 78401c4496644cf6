#include "router/wire.h"

#include <endian.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HEADER sizeof(uint32_t)
#define LEAST_READ 4096

void pf_frame_clear(PfFrame *frame)
{
    free(frame->data);
    *frame = (PfFrame){0};
}

static void reserve(PfFrame *frame, size_t more)
{
    if (frame->data && frame->len + more <= frame->room)
        return;
    frame->room = 2 * frame->len + more;
    char *data = realloc(frame->data, frame->room);
    if (!data)
        abort();
    frame->data = data;
}

static void append(PfFrame *frame, const char *bytes, size_t len)
{
    reserve(frame, len);
    memcpy(frame->data + frame->len, bytes, len);
    frame->len += len;
    uint32_t size = htole32((uint32_t)(frame->len - HEADER));
    memcpy(frame->data, &size, HEADER);
}

void pf_frame_start(PfFrame *frame, PfWireType type)
{
    frame->len = HEADER;
    append(frame, &(char){(char)type}, 1);
}

void pf_frame_add(PfFrame *frame, const char *field)
{
    append(frame, field, strlen(field) + 1);
}

ssize_t pf_frame_read(PfFrame *frame, int fd)
{
    reserve(frame, LEAST_READ);
    ssize_t got = TEMP_FAILURE_RETRY(read(fd, frame->data + frame->len, frame->room - frame->len));
    frame->len += got > 0 ? (size_t)got : 0;
    return got;
}

static size_t end_of(const PfFrame *frame)
{
    uint32_t size;
    memcpy(&size, frame->data, HEADER);
    return HEADER + le32toh(size);
}

PfFrameState pf_frame_state(const PfFrame *frame, size_t limit)
{
    if (frame->len < HEADER)
        return PF_FRAME_PARTIAL;
    size_t end = end_of(frame);
    if (end - HEADER > limit)
        return PF_FRAME_TOO_BIG;
    if (frame->len < end)
        return PF_FRAME_PARTIAL;
    bool ends_well = end == HEADER + 1 || (end > HEADER && !frame->data[end - 1]);
    return ends_well ? PF_FRAME_WHOLE : PF_FRAME_MALFORMED;
}

void pf_frame_shift(PfFrame *frame)
{
    size_t end = end_of(frame);
    frame->len -= end;
    memmove(frame->data, frame->data + end, frame->len);
}

PfWireType pf_frame_type(const PfFrame *frame)
{
    return (PfWireType)(unsigned char)frame->data[HEADER];
}

const char *pf_frame_next(const PfFrame *frame, const char *field)
{
    const char *next = field ? field + strlen(field) + 1 : frame->data + HEADER + 1;
    return next < frame->data + end_of(frame) ? next : NULL;
}
