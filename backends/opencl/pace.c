#include "backends/opencl/pace.h"

#define BRIEF (50 * GB_US)

enum {
    /* A kernel's time may hang on its data. A wrong guess makes it at most this many times slower,
     */
    WIDEST = 4,
    /* and the next guess waits this many times as long as the launch took. */
    WARINESS = 64,
};

bool gb_pace_expects_brief(const gb_pace *pace, uint64_t bulk, uint64_t width, uint64_t now)
{
    return width <= WIDEST && bulk / 2 < pace->brief_bulk && now >= pace->wary_until;
}

void gb_pace_learn(gb_pace *pace, uint64_t bulk, uint64_t ns, bool expected_brief, uint64_t now)
{
    if (ns <= BRIEF)
        pace->brief_bulk = GB_MAX(pace->brief_bulk, bulk);
    if (ns <= 2 * BRIEF)
        return;
    pace->brief_bulk = GB_MIN(pace->brief_bulk, bulk / 2);
    if (expected_brief)
        pace->wary_until = gb_add_saturating(now, gb_multiply_saturating(ns, WARINESS));
}
