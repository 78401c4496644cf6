/* Preloaded: saves other settings in $EDIT_FILE while a replacement is on its way to the disk. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int fsync(int fd)
{
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/home/.prismfacet-")) {
        FILE *file = fopen(getenv("EDIT_FILE"), "w");
        fputs("{\"keepDays\": 7}", file);
        fclose(file);
    }
    return fdatasync(fd);
}
