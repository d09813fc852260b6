#pragma once

#include "proto/wire.h"

struct gb_result {
    gb_arena arena; /* holds the reply, which the outcomes point into */
    size_t count;
    gb_outcome *outcomes;
};

/* Takes the arena if it succeeds. */
gb_status gb_result_new(gb_arena *arena, const Pb__RunReply *reply, gb_result **result,
                        gb_error *err);

/* A result with `count` outcomes that are all zeros. */
gb_status gb_result_blank(size_t count, gb_result **result, gb_error *err);
