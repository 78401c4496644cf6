/* What the unit tests share: cmocka, seeded random text, and scratch folders. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/text.h"

#include <cmocka.h>

#define SEED 20270102

#define assert_contains(text, part) assert_non_null(strstr(text, part))

PfText *text_of(const char *string);
/* Up to `most` of the NULL-terminated `pieces`, in a row. */
char *random_text(GRand *rand, const char *const *pieces, int most);

/* Fixtures: the state is the path of a new folder. */
int make_folder(void **state);
int remove_folder(void **state);
#define folder_test(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)
void put_file(const char *folder, const char *name, const char *text);
