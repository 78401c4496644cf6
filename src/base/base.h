/* What every module shares: errors, shared values, locks and the product's limits. */
#pragma once

#include "base/clock.h"

#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define PF_MIB ((size_t)1024 * 1024)
#define PF_MAX_SOURCE (4 * PF_MIB) /* a prompt file or a turn */
#define PF_MAX_PROMPT (16 * PF_MIB)
#define PF_MAX_DATA (64 * PF_MIB) /* rules.json, the ego file, a router */
#define PF_MAX_NAME 255           /* bytes in an agent id, a session id, a key or a rule name */

/* Errors are GErrors of one domain. The code says what kind; the message is for a person. */
#define PF_ERROR (g_quark_from_static_string("prismfacet"))
typedef enum {
    PF_ERROR_FAILED,
    PF_ERROR_INVALID,
    PF_ERROR_NOT_FOUND,
    PF_ERROR_EXISTS,
    PF_ERROR_DENIED,
    PF_ERROR_READ_ONLY,
    PF_ERROR_TOO_BIG,
    PF_ERROR_FULL,
    PF_ERROR_BUSY,
    PF_ERROR_USAGE,
} PfError;

void pf_error_set(GError **error, PfError code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Takes its code from errno and appends errno's text. */
void pf_error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, as values to return. */
#define pf_fail(...) (pf_error_set(__VA_ARGS__), false)
#define pf_fail_null(...) (pf_error_set(__VA_ARGS__), NULL)
#define pf_fail_errno(...) (pf_error_set_errno(__VA_ARGS__), false)

/*
 * Shared values. pf_new() returns a zeroed value with one reference, and `clear` runs when the last
 * one goes. The count is ours rather than GLib's so that one pf_unref() fits every type, and so
 * that ThreadSanitizer can see it. Both calls accept NULL.
 */
#define pf_new(Type, clear) ((Type *)pf_alloc(sizeof(Type), clear))
#define pf_ref(value) ((__typeof__(value))pf_retain(value))
void *pf_alloc(size_t size, GDestroyNotify clear);
void *pf_retain(const void *value);
void pf_unref(void *value);
bool pf_is_shared(const void *value);

/* Stores `value` in `*slot`, and gives what was there to `release`. */
#define pf_set(slot, value, release) release(pf_exchange((void **)(slot), value))
/* The same for a shared value, of which it takes a new reference. */
#define pf_replace(slot, value) pf_set(slot, pf_retain(value), pf_unref)
void *pf_exchange(void **slot, void *value);

/* A local that is unreferenced when it goes out of scope. */
#define pf_auto(Type) __attribute__((cleanup(pf_unref_local), unused)) Type *
void pf_unref_local(void *local);

/* A number that is unique in this process, and never 0. */
uint64_t pf_serial(void);

/* A table that owns its keys, which are strings, and gives its values to `release`, if any. */
GHashTable *pf_table_new(GDestroyNotify release);

/* A descriptor that is closed when it goes out of scope, leaving errno alone. */
#define pf_autofd __attribute__((cleanup(pf_close)))
void pf_close(int *fd);

/* Holds `mutex` until the end of the scope. */
#define PF_LOCK(mutex)                                                                     \
    __attribute__((cleanup(pf_unlock), unused)) pthread_mutex_t *G_PASTE(held, __LINE__) = \
        pf_lock(mutex)
pthread_mutex_t *pf_lock(pthread_mutex_t *mutex);
void pf_unlock(pthread_mutex_t **held);

/* Waits on `cond` for at most `duration`. */
void pf_cond_wait_for(pthread_cond_t *cond, pthread_mutex_t *mutex, int64_t duration);

/*
 * Waking a thread costs more than a quick answer takes. So in the first microseconds after `since`,
 * this yields and returns true, for the caller to poll again rather than sleep. It never does on a
 * busy machine, where a thread that yields waits far longer for a core than one that is woken.
 */
bool pf_spin(int64_t since);

/* In a printf-like function, declares the string `name` that its arguments come to. */
#define PF_FORMAT(name, format)                                  \
    va_list arguments;                                           \
    va_start(arguments, format);                                 \
    g_autofree char *name = g_strdup_vprintf(format, arguments); \
    va_end(arguments)

/* Loops over a GPtrArray, and over a NULL-terminated list of strings that may itself be NULL. */
#define PF_EACH(Type, item, array)                                                               \
    for (Type * item, **item##_at = (Type **)(array)->pdata;                                     \
         item##_at && item##_at < (Type **)(array)->pdata + (array)->len && (item = *item##_at); \
         item##_at++)
#define PF_EACH_STRING(item, list)                                          \
    for (const char *item, *const *item##_at = (const char *const *)(list); \
         item##_at && (item = *item##_at); item##_at++)
