/* Counts, sizes, durations and switches as people write them. */
#pragma once

#include "base/error.h"

gb_status gb_parse_count(const char *text, uint64_t *count, gb_error *err); /* 12 */
gb_status gb_parse_size(const char *text, uint64_t *bytes, gb_error *err);  /* 1.5MiB */
gb_status gb_parse_duration(const char *text, uint64_t *ns, gb_error *err); /* 250ms */
gb_status gb_parse_switch(const char *text, bool *on, gb_error *err);       /* yes */

/* Returned by value, for use as `gb_show_size(n).text` within one call. */
typedef struct gb_shown {
    char text[32];
} gb_shown;

gb_shown gb_show_size(uint64_t bytes);
gb_shown gb_show_duration(uint64_t ns);
