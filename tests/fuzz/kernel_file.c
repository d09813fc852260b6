/* A kernel file, which is also every file that it names; then a call of that kernel. */
#include "descriptor/kernel_file.h"
#include "descriptor/geometry.h"
#include "descriptor/include.h"
#include "tests/fuzz/fuzz.h"

static gb_bytes input;

static gb_status read_input(const char *path, gb_vec *content, gb_error *err)
{
    if (strlen(path) > 8)
        return gb_fail(err, GB_NOT_FOUND, "no such file");
    gb_vec_append(content, input.data, input.size);
    return GB_OK;
}

static void call(const gb_descriptor *d)
{
    static const uint64_t SHAPE[GB_MAX_RANK] = {4, 4, 4, 4, 4, 4, 4, 4};
    gb_given given[GB_MAX_PARAMS];
    size_t count = 0;
    for (const gb_param *p = d->params; p < d->params + d->param_count; p++)
        if (gb_param_is_input(p))
            given[count++] = (gb_given){p->name,
                                        GB_GIVEN_DATA,
                                        {0},
                                        p->type,
                                        p->rank,
                                        SHAPE,
                                        gb_shape_elements(SHAPE, p->rank) * gb_type_size(p->type)};
    const gb_given *matched[GB_MAX_PARAMS];
    gb_any_binding rooms[2];
    gb_binding alone = {rooms[0].variables, rooms[0].words, false};
    gb_binding fused = {rooms[1].variables, rooms[1].words, false};
    gb_error err;
    if (gb_bind(d, given, count, matched, &alone, &err) ||
        gb_rebind(d, &alone, d->batch < 0 ? 1 : 9, &fused, &err))
        return;
    for (gb_target target = GB_TARGET_CUDA; target < GB_TARGETS; target++) {
        gb_vec text = {0};
        if (d->implementations[target]) {
            gb_binding_geometry(&fused, d->implementations[target], NULL, &(gb_geometry){0}, &err);
            gb_include_expand(d->implementations[target], &text, &err);
        }
        gb_vec_free(&text);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gb_arena arena = {0};
    gb_draft draft;
    gb_descriptor descriptor;
    gb_error err;
    input = (gb_bytes){data, size};
    gb_draft_init(&draft, &arena);
    if (gb_kernel_file_read("k", read_input, &draft, &err) == GB_OK &&
        gb_descriptor_parse(&draft.kernel, &arena, &descriptor, &err) == GB_OK)
        call(&descriptor);
    gb_arena_free(&arena);
    return 0;
}
