/*
 * Counts the memory that members of the group keep in use by holding files and folders open: old
 * versions of prompts, listings, and the handles themselves. The owner has no such limit.
 */
#pragma once

#include "fs/place.h"

PfPins *pf_pins_new(void); /* a shared value, safe across threads */

/* Memory that one user keeps in use. A text counts once, however often that user pins it. */
typedef struct {
    uid_t uid;
    const PfText *text; /* or NULL */
    size_t extra;       /* bytes */
} PfPin;

/* Fails if that would be over the user's share. The text must live until the pin is removed. */
bool pf_pins_add(PfPins *pins, PfPin pin, GError **error);
void pf_pins_remove(PfPins *pins, PfPin pin);
