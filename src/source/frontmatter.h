/*
 * Tells front matter from instructions between two rulers. A YAML parser cannot: much real front
 * matter is not valid YAML, and many instructions are. To lose an instruction is worse than to show
 * metadata, so a block counts as metadata only if it plainly is.
 */
#pragma once

typedef enum {
    PF_MATTER_NONE,
    PF_MATTER_METADATA,
    PF_MATTER_DOUBTFUL, /* it could be either, or is never closed */
} PfMatterKind;

typedef struct {
    PfMatterKind kind;
    const char *start; /* of the opening line */
    const char *end;   /* of metadata: just past the closing line */
} PfMatter;

/* The block at the start of the UTF-8 `text`, or after the comments there. */
PfMatter pf_find_front_matter(const char *text);
