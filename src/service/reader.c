#include "service/reader.h"

#include <unistd.h>

PfReader pf_reader_parent(const char *via)
{
    return (PfReader){geteuid(), via, .pid = getppid()};
}
