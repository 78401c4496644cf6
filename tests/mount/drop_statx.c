/* Preloaded, makes libfuse leave FUSE_STATX unanswered, as some builds of 3.18 do. */
#include <dlfcn.h>
#include <linux/fuse.h>
#include <stddef.h>

#define OPCODE_STATX 52

/* How a struct fuse_buf starts. */
typedef struct {
    size_t size;
    int flags;
    const struct fuse_in_header *request;
} Buffer;

void fuse_session_process_buf(void *session, const Buffer *buffer);

void fuse_session_process_buf(void *session, const Buffer *buffer)
{
    void (*real)(void *, const Buffer *) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "fuse_session_process_buf");
    if (buffer->request->opcode != OPCODE_STATX)
        real(session, buffer);
}
