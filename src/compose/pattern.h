/* A path with a * in its last name, which stands for the files of that folder that fit. */
#pragma once

#include "source/source.h"

bool pf_is_pattern(const char *path);

/*
 * The paths of the files that the absolute `pattern` stands for, in byte order. Folders are left
 * out, and so are hidden files unless the pattern's last name starts with a dot.
 */
GPtrArray *pf_pattern_files(PfInputs *inputs, const char *pattern);
