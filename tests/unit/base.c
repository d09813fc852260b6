#include <math.h>
#include <stdlib.h>

#include "base/ini.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/loop/loop.h"
#include "proto/frame.h"
#include "proto/types.h"
#include "tests/support/expect.h"
#include "tests/support/harness.h"

Test(map, agrees_with_a_plain_array)
{
    static char values[500];
    bool present[GB_COUNT(values)] = {0};
    gb_map map = {0};
    unsigned short seed[3] = {0};
    for (int step = 0; step < 100000; step++) {
        size_t key = (size_t)nrand48(seed) % GB_COUNT(values);
        expect(gb_map_get(&map, key << 20) == (present[key] ? &values[key] : NULL));
        if (present[key])
            expect(gb_map_take(&map, key << 20) == &values[key]);
        else
            expect(gb_map_put(&map, key << 20, &values[key]));
        present[key] = !present[key];
    }
    gb_map_free(&map);
}

static gbd_timer timers[300];
static uint64_t due[GB_COUNT(timers)], last_due;

static void on_timer(gbd_timer *timer)
{
    expect(due[timer - timers] >= GB_MAX(last_due, 1));
    last_due = due[timer - timers];
    due[timer - timers] = 0;
}

Test(timers, fire_in_order_and_never_once_stopped)
{
    unsigned short seed[3] = {0};
    for (uint64_t now = 1; now < 20000; now++) {
        size_t i = (size_t)nrand48(seed) % GB_COUNT(timers);
        due[i] = now % 3 ? now + (uint64_t)nrand48(seed) % 1000 : 0;
        gbd_timer_set(&timers[i], due[i] ? due[i] : GB_NEVER, on_timer);
        gbd_timers_fire(now);
        for (i = 0; i < GB_COUNT(timers); i++)
            expect(!due[i] || due[i] > now);
    }
}

Test(units, sizes_and_durations_need_a_unit)
{
    uint64_t value;
    expect_ok(gb_parse_size("1.5 MiB", &value, &err));
    expect_number(value, 1572864);
    expect_ok(gb_parse_duration("250ms", &value, &err));
    expect_number(value, 250e6);
    expect_ok(gb_parse_duration("0", &value, &err));
    expect_number(value, 0);
    expect_error(gb_parse_size("64", &value, &err), GB_INVALID_ARGUMENT, "such as 512KiB");
    expect_error(gb_parse_duration("-1s", &value, &err), GB_INVALID_ARGUMENT, "not a duration");
    expect_error(gb_parse_size("99999999999999999999TiB", &value, &err), GB_INVALID_ARGUMENT,
                 "size");
}

Test(text, an_error_is_valid_utf8_even_when_cut)
{
    char long_name[1200] = "";
    for (size_t i = 0; i + 3 < sizeof long_name; i += 2)
        memcpy(long_name + i, "\xc3\xa9", 3);
    gb_error_format(&err, GB_INTERNAL, false, "%s", long_name);
    expect(gb_text_ends_with(err.message, "\xc3\xa9?"));
}

static gb_status collect(void *context, const char *section, const char *key, const char *value,
                         gb_error *problem)
{
    (void)problem;
    char **all = context;
    *all = key ? text("%s%s.%s=%s|", *all, section, key, value) : text("%s[%s]", *all, section);
    return GB_OK;
}

static gb_status parse_ini(const char *content, char **all)
{
    *all = text("%s", "");
    return gb_ini_parse("f", (gb_bytes){content, strlen(content)}, collect, all, &err);
}

Test(ini, case_indentation_and_comments_mean_nothing, .fini = harness_close)
{
    char *all;
    expect_ok(parse_ini(
        "\xef\xbb\xbf; c\r\n [One] # c\r\nKey = a#b ; c\r\n    Next=x: y = 2\r\n[two]", &all));
    expect_text(all, "[one]one.key=a#b|one.next=x: y = 2|[two]");
    expect_error(parse_ini("[a]\nk = 1\n  more\n", &all), GB_INVALID_ARGUMENT, "f:3: expected");
    expect_error(parse_ini("k = 1\n", &all), GB_INVALID_ARGUMENT, "f:1: 'k' stands before");
}

Test(ini, a_long_line_stays_whole, .fini = harness_close)
{
    char *all;
    expect_ok(parse_ini(text("[a]\nk = %05000d\n", 7), &all));
    expect_text(all, text("[a]a.k=%05000d|", 7));
}

static bool fits(const char *value, gb_type type)
{
    gb_number number;
    return gb_number_parse(value, &number) && gb_number_store(number, type, &(uint64_t){0});
}

Test(numbers, a_value_that_does_not_fit_is_refused)
{
    expect(fits("127", GB_I8) && fits("-128", GB_I8) && fits("1e2", GB_I8) && fits("255", GB_U8));
    expect(!fits("128", GB_I8) && !fits("-129", GB_I8) && !fits("-1", GB_U64) &&
           !fits("1.5", GB_I32));
    expect(fits("18446744073709551615", GB_U64) && !fits("18446744073709551616", GB_U64));
    expect(fits("65504", GB_F16) && !fits("65520", GB_F16) && !fits("1e39", GB_F32));
    expect(fits("inf", GB_F16) && !fits("nan", GB_I32) && !fits("1e999", GB_F64) &&
           !fits("", GB_F32));
}

Test(numbers, every_16_bit_float_reads_back_from_its_text)
{
    for (gb_type type = GB_F16; type <= GB_BF16; type++) {
        for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
            gb_number number = gb_number_load(type, &bits);
            uint32_t back = 0;
            expect(gb_number_parse(gb_number_show(number, type).text, &number));
            expect(gb_number_store(number, type, &back));
            expect(back == bits || isnan(number.real));
        }
    }
    expect_number(gb_number_load(GB_F16, &(uint16_t){0x3555}).real, 0.333251953125);
    expect_number(gb_number_load(GB_BF16, &(uint16_t){0xc049}).real, -3.140625);
    expect_text(gb_number_show(gb_number_load(GB_F32, &(float){0.1F}), GB_F32).text, "0.1");
}

Test(frames, a_route_ends_at_the_id_with_its_top_bit_set)
{
    const uint8_t bytes[] = {1, 0, 0, 0, 0, 0, 0, 0, 10, 0, 0, 0, 7, 0x80, 0, 0, 9, 'h', 'i'};
    gb_frame frame;
    for (size_t size = 0; size < 17; size++)
        expect(gb_frame_parse(&gb_framing_ipc, bytes, size, &frame) == GB_FRAME_INCOMPLETE);
    expect(gb_frame_parse(&gb_framing_ipc, bytes, 17, &frame) == GB_FRAME_PARSED);
    expect(frame.body_size == 2 && frame.route.size == 8 && gb_route_id(&frame.route) == 9);
    const uint8_t endless[48] = {[7] = 40};
    expect(gb_frame_parse(&gb_framing_tcp, endless, sizeof endless, &frame) == GB_FRAME_BROKEN);
}

Test(wire, decoding_takes_memory_in_proportion_to_the_message, .fini = harness_close)
{
    /* Millions of empty jobs, each of which would become a struct. */
    size_t size = 16 * GB_MIB;
    uint8_t *bytes = gb_arena_zeroed(harness_arena(), size, 1);
    for (size_t i = 0; i < size; i += 2)
        bytes[i] = 2 << 3 | 2;
    gb_arena arena = {0};
    Pb__RunRequest *request;
    expect_error(gb_wire_unpack(&arena, &pb__run_request__descriptor, bytes, size, &request, &err),
                 GB_RESOURCE_EXHAUSTED, "too many fields");
    expect(arena.taken < 6 * size);
    gb_arena_free(&arena);
}
