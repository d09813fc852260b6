#include "descriptor/include.h"
#include "descriptor/kernel_file.h"
#include "descriptor/precedent.h"
#include "tests/support/expect.h"
#include "tests/support/harness.h"

TestSuite(expressions, .fini = harness_close);
TestSuite(kernel_files, .init = harness_open, .fini = harness_close);
TestSuite(binding, .init = harness_open, .fini = harness_close);

static gb_status evaluate(const char *source_text, int64_t *value)
{
    gb_scope scope = {.arena = harness_arena()};
    gb_expr expr;
    GB_TRY(gb_expr_parse(&scope, &source_text, &expr, &err));
    GB_TRY(gb_expr_expect_end(source_text, &err));
    return gb_expr_eval(&expr, (int64_t[]){7, 2}, value, &err);
}

Test(expressions, follow_precedence_and_floor)
{
    static const struct {
        const char *text;
        int64_t value;
    } CASES[] = {{"1 + 2 * 3", 7},    {"(1 + 2) * 3", 9},  {"a / b", 3},         {"-a / b", -4},
                 {"-a % b", 1},       {"ceil(a / b)", 4},  {"ceil(-a / b)", -3}, {"10 - 3 - 2", 5},
                 {"min(a, b, 5)", 2}, {"max(a, b * 4)", 8}};
    for (size_t i = 0; i < GB_COUNT(CASES); i++) {
        int64_t value = 0;
        expect_ok(evaluate(CASES[i].text, &value));
        expect_number(value, CASES[i].value);
    }
}

Test(expressions, say_what_is_wrong)
{
    static const char *const CASES[][2] = {
        {"a / 0", "divides by zero"},        {"9223372036854775807 + 1", "overflows"},
        {"99999999999999999999", "64 bits"}, {"ceil(a)", "takes a division"},
        {"sqrt(a)", "no function 'sqrt'"},   {"(a", "expected ')' at the end"},
        {"a b", "unexpected 'b'"},           {"(((((((((((((((((((((((((((((1", "nests at most"}};
    for (size_t i = 0; i < GB_COUNT(CASES); i++)
        expect_error(evaluate(CASES[i][0], &(int64_t){0}), GB_INVALID_ARGUMENT, CASES[i][1]);
}

static gb_descriptor descriptor;

static gb_status load(const char *keys)
{
    static gb_draft draft;
    write_file("k.kernel",
               text("[kernel]\nid = k\n%s%s", keys, strstr(keys, "\n[") ? "" : "\n[native]"));
    gb_draft_init(&draft, harness_arena());
    GB_TRY(gb_kernel_file_read("k.kernel", gb_read_from_disk, &draft, &err));
    return gb_descriptor_parse(&draft.kernel, harness_arena(), &descriptor, &err);
}

Test(kernel_files, mistakes_name_the_file_and_the_cause)
{
    static const char *const CASES[][2] = {
        {"theads = n", "k.kernel:3: no key 'theads' in [kernel]; did you mean 'threads'?"},
        {"\n[opencv]", "k.kernel:4: no section [opencv] in a kernel file; did you mean 'opencl'?"},
        {"arg = x: in float[n]", "k.kernel:3: arg 'x: in float[n]': 'float' is not a type"},
        {"arg = x: f32[n]", "needs in, out"},
        {"arg = k: u8 = 300", "not a value of type u8"},
        {"arg = x: in f32[n] = uninit", "only an out or scratch"},
        {"arg = k: i32\narg = k: i32", "two arguments are called 'k'"},
        {"arg = y: out f32[n]", "nothing sets 'n'"},
        {"arg = a: f32\narg = y: out f32[a]",
         "'a' is used in an expression, but is not an integer"},
        {"arg = a: i32 := b\narg = b: i32 := a", "in terms of itself"},
        {"arg = x: in f32[n]\narg = y: out f32[1]\nbatch = n", "must lead 'y'"},
        {"arg = x: in f32[n, n]\nbatch = n", "only stand alone and first"},
        {"arg = x: in f32[n]\narg = p: i32 := n\narg = w: in f32[p]\nbatch = n", "alone and first"},
        {"batch = n", "leads no array"},
        {"timeout = 5", "k.kernel:3: '5' is not a duration"},
        {"id = again", "'id' is given twice"},
        {"threads = 1\n[cuda]\nsource = k.kernel", "[cuda]: CUDA needs a 'group' size"},
        {"\n[opencl]\nsource = k.kernel", "'threads' or 'groups' is missing"},
        {"\n[placement]\nbackend = metal", "no backend 'metal'"},
    };
    for (size_t i = 0; i < GB_COUNT(CASES); i++)
        expect_error(load(CASES[i][0]), GB_INVALID_ARGUMENT, CASES[i][1]);
    expect_error(load("\n[opencl]\nsource = gone.cl"), GB_NOT_FOUND,
                 "k.kernel:5: cannot read gone.cl");
}

Test(kernel_files, headers_travel_with_the_source)
{
    must(gb_folder_make("src/inc", 0700, &err));
    write_file("src/k.cl",
               "#include \"inc/a.h\"\n/*\n#include \"b.h\"\n*/\n#include \"own.h\"\nend\n");
    write_file("src/inc/a.h", "#pragma once\n#include \"../b.h\"\nA\n");
    write_file("src/b.h", "#include \"inc/a.h\"\nB");
    expect_ok(load("threads = 1\n[opencl]\nsource = src/k.cl"));
    gb_vec whole = {0};
    expect_ok(gb_include_expand(descriptor.implementations[GB_TARGET_OPENCL], &whole, &err));
    expect_within(whole.data, "#line 1 \"b.h\"\n\nB\n#line 2 \"inc/a.h\"\n\nA\n");
    expect_within(whole.data,
                  "#line 1 \"k.cl\"\n\n/*\n#include \"b.h\"\n*/\n#include \"own.h\"\nend");
    expect(!strstr(whole.data, "pragma"));
    gb_vec_free(&whole);
}

static gb_any_binding room;
static gb_binding bound = {room.variables, room.words, false};

#define ARRAY(name, ...)                                                                           \
    array(name, (uint64_t[]){__VA_ARGS__}, GB_COUNT(((uint64_t[]){__VA_ARGS__})))
#define BIND(...) bind_all((gb_given[]){__VA_ARGS__}, GB_COUNT(((gb_given[]){__VA_ARGS__})))

static gb_given array(const char *name, const uint64_t *shape, size_t rank)
{
    return (gb_given){
        name, GB_GIVEN_DATA, {0}, GB_F32, rank, shape, 4 * gb_shape_elements(shape, rank)};
}

static gb_given scalar(const char *name, double value)
{
    return (gb_given){name, GB_GIVEN_NUMBER, {GB_F64, .real = value}};
}

static gb_status bind_all(const gb_given *given, size_t count)
{
    const gb_given *matched[GB_MAX_PARAMS];
    return gb_bind(&descriptor, given, count, matched, &bound, &err);
}

Test(binding, arrays_bind_dimensions_and_fill_scalars)
{
    expect_ok(load(
        "arg = ptr: in f32[rows + 1]\narg = x: in f32[rows * k]\narg = k: i32 = 9\n"
        "arg = rows: i32\narg = pitch: i32 := ceil(k / 4) * 4\narg = y: out f64[rows, pitch]"));
    expect_ok(BIND(ARRAY("ptr", 4), ARRAY("x", 15)));
    expect(room.words[2] == 5 && room.words[3] == 3 && room.words[4] == 8);
    expect_number(room.words[5], 3 * 8 * 8);
    expect_error(BIND(ARRAY("ptr", 4), ARRAY("x", 16)), GB_INVALID_ARGUMENT, "no size k makes");
    expect_error(BIND(ARRAY("ptr", 0), ARRAY("x", 0)), GB_INVALID_ARGUMENT, "no size rows makes");
}

Test(binding, refusals_name_the_argument)
{
    expect_ok(load("arg = x: in f32[n]\narg = y: inout f32[n]\narg = k: u8\narg = n: i8\n"
                   "arg = z: out f32[k]\nrequire = k <= n"));
    gb_given x = ARRAY("x", 4);
    gb_given y = ARRAY("y", 4);
    gb_given k = scalar("k", 2);
    gb_given short_data = y;
    gb_given doubles = y;
    short_data.size--;
    doubles.type = GB_F64;
    gb_status bad = GB_INVALID_ARGUMENT;
    expect_ok(BIND(x, y, k));
    expect_error(BIND(x, ARRAY("y", 3), k), bad, "y has 3 elements, but x sets n to 4");
    expect_error(BIND(x, y), bad, "the argument k is missing");
    expect_error(BIND(x, k), bad, "the argument y is missing");
    expect_error(BIND(x, y, k, k), bad, "k is given twice");
    expect_error(BIND(x, y, scalar("q", 1)), bad, "no argument 'q'; it takes x, y, k, n");
    expect_error(BIND(x, y, scalar("k", 5)), bad, "k needs k <= n, but x sets n to 4 and k is 5");
    expect_error(BIND(x, y, scalar("k", 256)), bad, "k is 256, which does not fit its type u8");
    expect_error(BIND(x, y, k, scalar("n", 3)), bad, "x has 4 elements, but n is 3");
    expect_error(BIND(ARRAY("x", 200), ARRAY("y", 200), k), bad, "n is 200, which does not fit");
    expect_error(BIND(x, ARRAY("y", 2, 2), k), bad, "y has shape [2, 2], but the kernel takes 1");
    expect_error(BIND(x, short_data, k), bad, "y has 15 bytes of data, but f32[4] takes 16");
    expect_error(BIND(x, doubles, k), bad, "y has type f64, but the kernel takes f32");
    expect_error(BIND(x, y, k, ARRAY("z", 2)), bad, "z is an output");
    expect_error(BIND(x, scalar("y", 1), k), bad, "y takes an array");
}

Test(binding, a_fused_launch_is_derived_and_checked_anew)
{
    expect_ok(load("arg = x: in f32[rows, n]\narg = total: i16 := rows * n\nbatch = rows"));
    expect_ok(BIND(ARRAY("x", 100)));
    expect(bound.batch_omitted && room.words[1] == 100);
    gb_any_binding more;
    gb_binding fused = {more.variables, more.words, false};
    expect_ok(gb_rebind(&descriptor, &bound, 300, &fused, &err));
    expect(more.words[0] == 120000 && more.words[1] == 30000);
    expect(gb_bindings_agree(&descriptor, &bound, &fused));
    expect_error(gb_rebind(&descriptor, &bound, 400, &fused, &err), GB_INVALID_ARGUMENT,
                 "total is 40000");
}

Test(binding, a_call_after_any_other_is_judged_as_it_is_alone)
{
    expect_ok(load("arg = x: in f32[rows, n]\narg = w: in f32[rows, m]\narg = k: u8 = 1\n"
                   "arg = y: out f32[rows, k]\nbatch = rows\nrequire = k <= n"));
    gb_given x = ARRAY("x", 2, 6);
    gb_given w = ARRAY("w", 2, 1);
    gb_given k = scalar("k", 2);
    gb_given cut = x;
    gb_given ints = x;
    gb_given room_only = x;
    gb_given same_bits = k;
    cut.size--;
    ints.type = GB_I32;
    room_only.kind = GB_GIVEN_ROOM;
    same_bits.number.type = GB_I64;
    const gb_given calls[][3] = {
        {x, w, k},
        {w, x, k},
        {x, w},
        {x, k},
        {x, x, k},
        {x, w, scalar("k", 3)},
        {x, w, scalar("k", 7)},
        {x, w, same_bits},
        {cut, w, k},
        {ints, w, k},
        {room_only, w, k},
        {ARRAY("x", 3, 4), w, k},
        {ARRAY("w", 2, 6), ARRAY("x", 2, 1)},
        {ARRAY("x", 1, 2), ARRAY("w", 1, 1)},
        {ARRAY("x", 2), ARRAY("w", 1)},
    };
    gb_precedent *precedent = gb_precedent_new(&descriptor, harness_arena());
    for (size_t i = 0; i < 2 * GB_COUNT(calls) * GB_COUNT(calls); i++) {
        const gb_given *call = calls[i % 2 ? i / 2 % GB_COUNT(calls) : i / 2 / GB_COUNT(calls)];
        size_t count = call[2].name ? 3 : 2;
        const gb_given *matched[2][4];
        gb_any_binding rooms[2] = {0};
        gb_binding alone = {rooms[0].variables, rooms[0].words};
        gb_binding after = {rooms[1].variables, rooms[1].words};
        gb_status status = gb_bind(&descriptor, call, count, matched[0], &alone, NULL);
        expect(gb_precedent_bind(precedent, call, count, matched[1], &after, NULL) == status);
        expect(status != GB_OK || (memcmp(&rooms[0], &rooms[1], sizeof *rooms) == 0 &&
                                   memcmp(matched[0], matched[1], sizeof *matched) == 0 &&
                                   alone.batch_omitted == after.batch_omitted));
    }
}
