/* A kernel's last valid call. Most calls differ from the one before only in their arrays' content,
 * on which no size or check depends. */
#pragma once

#include "descriptor/binding.h"

typedef struct gb_precedent gb_precedent;

/* Of no call yet. NULL when out of memory. */
gb_precedent *gb_precedent_new(const gb_descriptor *descriptor, gb_arena *arena);

/* As gb_bind and then gb_check_launches, which it spares a call that is like the last. */
gb_status gb_precedent_bind(gb_precedent *precedent, const gb_given *given, size_t count,
                            const gb_given **matched, gb_binding *binding, gb_error *err);
