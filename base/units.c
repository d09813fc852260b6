#include "base/units.h"

#include <stdio.h>
#include <strings.h>

#include "base/text.h"

/* A table lists the units that are shown first, largest first, and ends with NULL. */
typedef struct unit {
    const char *name;
    uint64_t factor;
} unit;

static const unit SIZES[] = {
    {"TiB", 1024 * GB_GIB}, {"GiB", GB_GIB}, {"MiB", GB_MIB}, {"KiB", GB_KIB}, {"B", 1},
    {"GB", 1000000000},     {"MB", 1000000}, {"kB", 1000},    {NULL, 0},
};

static const unit DURATIONS[] = {
    {"h", 3600 * GB_SECOND}, {"min", 60 * GB_SECOND}, {"s", GB_SECOND},
    {"ms", GB_MS},           {"us", GB_US},           {"ns", 1},
    {"m", 60 * GB_SECOND},   {"µs", GB_US},           {NULL, 0},
};

/* Reads digits; UINT64_MAX stands for any number that is too large. */
static uint64_t read_digits(const char **text)
{
    uint64_t value = 0;
    for (; gb_is_digit(**text); (*text)++)
        value = gb_add_saturating(gb_multiply_saturating(value, 10), (uint64_t)(**text - '0'));
    return value;
}

static bool parse_scaled(const char *text, const unit *units, uint64_t *out)
{
    if (!gb_is_digit(*text))
        return false;
    uint64_t whole = read_digits(&text);
    double fraction = 0;
    if (*text == '.') {
        double place = 1;
        for (text++; gb_is_digit(*text); text++) {
            place /= 10;
            fraction += place * (*text - '0');
        }
    }
    text = gb_text_skip_blanks(text);
    if (!*text && whole == 0 && fraction == 0)
        text = units->name;
    for (; units->name; units++) {
        if (strcasecmp(text, units->name) != 0)
            continue;
        uint64_t part = (uint64_t)(fraction * (double)units->factor + 0.5);
        *out = gb_add_saturating(gb_multiply_saturating(whole, units->factor), part);
        return *out < INT64_MAX / 2;
    }
    return false;
}

gb_status gb_parse_count(const char *text, uint64_t *count, gb_error *err)
{
    const char *end = text;
    *count = read_digits(&end);
    if (end == text || *end || *count > INT64_MAX)
        return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' is not a whole number of 0 or more", text);
    return GB_OK;
}

gb_status gb_parse_size(const char *text, uint64_t *bytes, gb_error *err)
{
    if (!parse_scaled(text, SIZES, bytes))
        return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' is not a size such as 512KiB or 64MiB",
                       text);
    return GB_OK;
}

gb_status gb_parse_duration(const char *text, uint64_t *ns, gb_error *err)
{
    if (!parse_scaled(text, DURATIONS, ns))
        return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' is not a duration such as 250ms or 10s",
                       text);
    return GB_OK;
}

gb_status gb_parse_switch(const char *text, bool *on, gb_error *err)
{
    static const char *const WORDS[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < GB_COUNT(WORDS); i++) {
        if (strcasecmp(text, WORDS[i]) == 0) {
            *on = i % 2;
            return GB_OK;
        }
    }
    return gb_fail(err, GB_INVALID_ARGUMENT, "'%s' is neither yes nor no", text);
}

static gb_shown show_scaled(uint64_t value, const unit *units)
{
    while (units->factor > GB_MAX(value, 1))
        units++;
    gb_shown shown;
    snprintf(shown.text, sizeof shown.text, "%.4g %s", (double)value / (double)units->factor,
             units->name);
    return shown;
}

gb_shown gb_show_size(uint64_t bytes)
{
    return show_scaled(bytes, SIZES);
}

gb_shown gb_show_duration(uint64_t ns)
{
    return show_scaled(ns, ns <= 120 * GB_SECOND ? DURATIONS + 2 : DURATIONS);
}
