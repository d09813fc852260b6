/* Puts a Kernel message together key by key, for kernel files and for the library's builder. */
#pragma once

#include "descriptor/descriptor.h"

typedef struct gb_draft {
    gb_arena *arena;
    Pb__Kernel kernel;
    Pb__Placement placement;
    gb_criteria criteria;
} gb_draft;

void gb_draft_init(gb_draft *draft, gb_arena *arena);

/* Sets a key of [kernel], or with a target one of that implementation. Checks the value's syntax.
 */
gb_status gb_draft_set(gb_draft *draft, gb_target target, const char *key, const char *value,
                       gb_error *err);

/* The implementation for a target, added if it is new. NULL when out of memory. */
Pb__Implementation *gb_draft_implementation(gb_draft *draft, gb_target target);

/* Each copies the file. */
gb_status gb_draft_set_source(gb_draft *draft, gb_target target, gb_source_file file,
                              gb_error *err);
gb_status gb_draft_add_include(gb_draft *draft, gb_target target, gb_source_file file,
                               gb_error *err);

/* Checks the whole. `draft->kernel` is then ready to be sent. */
gb_status gb_draft_finish(gb_draft *draft, gb_error *err);
