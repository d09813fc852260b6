/* ModelInfer, as a Run of one job. */
#include "base/text.h"
#include "daemon/web/models.h"

typedef Oip__ModelInferRequest__InferInputTensor tensor;

/* What the response needs of the request, which is freed before then. */
typedef struct memo {
    char *model, *id;
    gb_names wanted;
} memo;

typedef struct translation {
    gb_arena *arena;
    const gb_descriptor *descriptor;
    Pb__Request *request;
    Pb__Job *job;
    gb_criteria criteria;
} translation;

static void set_number(Pb__Argument *arg, gb_number number)
{
    arg->value_case = number.type == GB_I64   ? PB__ARGUMENT__VALUE_INTEGER
                      : number.type == GB_U64 ? PB__ARGUMENT__VALUE_NATURAL
                                              : PB__ARGUMENT__VALUE_REAL;
    arg->natural = number.natural;
}

/* Small integers travel as 32-bit ones, and 16-bit floats only raw. */
static gb_status unpack_contents(gb_arena *arena, const Oip__InferTensorContents *c, gb_type type,
                                 ProtobufCBinaryData *data, gb_error *err)
{
    gb_type wide = type <= GB_I32 ? GB_I32 : type >= GB_U8 && type <= GB_U32 ? GB_U32 : type;
    gb_bytes items = wide == GB_I32   ? (gb_bytes){c->int_contents, c->n_int_contents}
                     : wide == GB_I64 ? (gb_bytes){c->int64_contents, c->n_int64_contents}
                     : wide == GB_U32 ? (gb_bytes){c->uint_contents, c->n_uint_contents}
                     : wide == GB_U64 ? (gb_bytes){c->uint64_contents, c->n_uint64_contents}
                     : wide == GB_F32 ? (gb_bytes){c->fp32_contents, c->n_fp32_contents}
                     : wide == GB_F64 ? (gb_bytes){c->fp64_contents, c->n_fp64_contents}
                                      : (gb_bytes){0};
    *data = gb_wire_bytes((gb_bytes){items.data, items.size * gb_type_size(type)});
    if (wide == type)
        return GB_OK;
    if (!(data->data = gb_arena_alloc(arena, data->len)))
        return gb_out_of_memory(err);
    for (size_t i = 0; i < items.size; i++)
        if (!gb_number_store(gb_number_load(wide, (const int32_t *)items.data + i), type,
                             data->data + i * gb_type_size(type)))
            return gb_fail(err, GB_INVALID_ARGUMENT, "element %zu does not fit its datatype", i);
    return GB_OK;
}

static gb_status add_tensor(translation *t, const tensor *input, const ProtobufCBinaryData *raw,
                            gb_error *err)
{
    Pb__Argument *arg = t->job->args[t->job->n_args++];
    gb_type type;
    GB_TRY(gbd_datatype_named(input->datatype, &type, err));
    for (size_t i = 0; i < input->n_shape; i++)
        if (input->shape[i] < 0)
            return gb_fail(err, GB_INVALID_ARGUMENT, "its shape has a negative dimension");
    arg->name = input->name;
    arg->type = (Pb__Type)type;
    arg->shape = (uint64_t *)input->shape;
    arg->n_shape = input->n_shape;
    arg->value_case = PB__ARGUMENT__VALUE_DATA;
    if (raw)
        arg->data = *raw;
    else if (input->contents)
        GB_TRY(unpack_contents(t->arena, input->contents, type, &arg->data, err));
    const gb_param *param = gb_descriptor_param(t->descriptor, input->name);
    if ((!param || param->use == GB_USE_SCALAR) && arg->data.len == gb_type_size(type))
        set_number(arg, gb_number_load(type, arg->data.data));
    return GB_OK;
}

static bool number_of(const Oip__InferParameter *value, gb_number *number)
{
    switch (value->choice_case) {
    case OIP__INFER_PARAMETER__CHOICE_BOOL_PARAM:
        *number = (gb_number){GB_I64, .integer = value->bool_param};
        return true;
    case OIP__INFER_PARAMETER__CHOICE_INT64_PARAM:
        *number = (gb_number){GB_I64, .integer = value->int64_param};
        return true;
    case OIP__INFER_PARAMETER__CHOICE_UINT64_PARAM:
        *number = (gb_number){GB_U64, .natural = value->uint64_param};
        return true;
    case OIP__INFER_PARAMETER__CHOICE_DOUBLE_PARAM:
        *number = (gb_number){GB_F64, .real = value->double_param};
        return true;
    default:
        return value->choice_case && gb_number_parse(value->string_param, number);
    }
}

/* Those of Triton's clients. Its priorities count down from 1, and 0 is none. */
static bool take_standard(translation *t, const char *key, const gb_number *number)
{
    uint32_t small = 0;
    uint64_t large = 0;
    if (number && strcmp(key, "priority") == 0 && gb_number_store(*number, GB_U16, &small))
        t->request->run->priority = small ? UINT16_MAX + 1 - (int32_t)small : 0;
    if (number && strcmp(key, "timeout") == 0 && gb_number_store(*number, GB_U64, &large) && large)
        t->request->timeout_us =
            t->request->timeout_us ? GB_MIN(t->request->timeout_us, large) : large;
    return gb_text_has_word("priority timeout binary_data_output", key) ||
           gb_text_after(key, "triton_") || gb_text_after(key, "sequence_");
}

static gb_status add_parameter(translation *t, char *key, const Oip__InferParameter *value,
                               gb_error *err)
{
    gb_number number;
    bool is_number = value && number_of(value, &number);
    const char *text = value && value->choice_case == OIP__INFER_PARAMETER__CHOICE_STRING_PARAM
                           ? value->string_param
                       : is_number && number.natural ? "yes"
                                                     : "no";
    const char *criterion = gb_text_after(key, "placement.");
    if (criterion)
        return gb_criteria_set(&t->criteria, t->arena, criterion, text, err);
    if (!gb_descriptor_param(t->descriptor, key) &&
        take_standard(t, key, is_number ? &number : NULL))
        return GB_OK;
    Pb__Argument *arg = t->job->args[t->job->n_args++];
    const char *buffer = gb_text_after(text, "buffer:");
    arg->name = key;
    if (is_number) {
        set_number(arg, number);
        return GB_OK;
    }
    if (!buffer)
        return gb_fail(err, GB_INVALID_ARGUMENT, "it is neither a number nor \"buffer:NAME\"");
    if (!(arg->buffer = gb_wire_new(t->arena, &pb__buffer_ref__descriptor)))
        return gb_out_of_memory(err);
    arg->value_case = PB__ARGUMENT__VALUE_BUFFER;
    arg->buffer->name = gb_unconst(buffer);
    return GB_OK;
}

static gb_status blame(gb_status status, const char *name, gb_error *err)
{
    if (status != GB_OK)
        gb_error_prefix(err, "%.80s", name);
    return status;
}

static gb_status add_arguments(translation *t, const Oip__ModelInferRequest *infer, gb_error *err)
{
    size_t raws = infer->n_raw_input_contents;
    if (raws && raws != infer->n_inputs)
        return gb_fail(err, GB_INVALID_ARGUMENT, "there are %zu inputs, but %zu raw contents",
                       infer->n_inputs, raws);
    if (!(t->job->args = gb_wire_new_list(t->arena, &pb__argument__descriptor,
                                          infer->n_inputs + infer->n_parameters)))
        return gb_out_of_memory(err);
    for (size_t i = 0; i < infer->n_inputs; i++)
        GB_TRY(
            blame(add_tensor(t, infer->inputs[i], raws ? &infer->raw_input_contents[i] : NULL, err),
                  infer->inputs[i]->name, err));
    for (size_t i = 0; i < infer->n_parameters; i++)
        GB_TRY(blame(add_parameter(t, infer->parameters[i]->key, infer->parameters[i]->value, err),
                     infer->parameters[i]->key, err));
    Pb__Placement placement = gb_criteria_to_wire(&t->criteria);
    if (infer->n_parameters &&
        !(t->request->run->placement = gb_arena_copy(t->arena, &placement, sizeof placement)))
        return gb_out_of_memory(err);
    return GB_OK;
}

static gb_status remember(gbd_errand *e, const gb_descriptor *d, gb_error *err)
{
    const Oip__ModelInferRequest *infer = e->input;
    gb_arena *arena = &e->call.arena;
    memo *m = e->state = gb_arena_zeroed(arena, 1, sizeof *m);
    if (!m || !(m->model = gb_arena_strdup(arena, d->id)) ||
        !(m->id = gb_arena_strdup(arena, infer->id)))
        return gb_out_of_memory(err);
    for (size_t i = 0; i < infer->n_outputs; i++) {
        const gb_param *param = gb_descriptor_param(d, infer->outputs[i]->name);
        if (!param || !gb_param_is_output(param) || i >= d->param_count)
            return gb_fail(err, GB_INVALID_ARGUMENT, "%s has no output '%.80s'", d->id,
                           infer->outputs[i]->name);
        if (!gb_arena_push_string(arena, &m->wanted.items, &m->wanted.count, param->name))
            return gb_out_of_memory(err);
    }
    return GB_OK;
}

gb_status gbd_infer_begin(gbd_errand *e, gb_error *err)
{
    const Oip__ModelInferRequest *infer = e->input;
    gbd_kernel *kernel;
    GB_TRY(gbd_model_find(infer->model_name, infer->model_version, &kernel, err));
    GB_TRY(remember(e, &kernel->descriptor, err));
    gb_arena *arena = &e->call.request_arena;
    Pb__Request *request = gb_wire_new(arena, &pb__request__descriptor);
    Pb__RunRequest *run = gb_wire_new(arena, &pb__run_request__descriptor);
    if (!request || !run || !(run->jobs = gb_wire_new_list(arena, &pb__job__descriptor, 1)))
        return gb_out_of_memory(err);
    run->kernel = infer->model_name;
    run->n_jobs = 1;
    request->method_case = PB__REQUEST__METHOD_RUN;
    request->run = run;
    request->timeout_us = e->timeout_us;
    GB_TRY(add_arguments(&(translation){arena, &kernel->descriptor, request, run->jobs[0], {0}},
                         infer, err));
    e->call.request = request;
    return GB_OK;
}

static bool write_placement(gb_arena *arena, const Pb__JobResult *result,
                            Oip__ModelInferResponse *answer)
{
    static const char *const KEYS[] = {"device", "attempts", "fallback"};
    Oip__InferParameter **values =
        gb_wire_new_list(arena, &oip__infer_parameter__descriptor, GB_COUNT(KEYS));
    answer->parameters = gb_wire_new_list(
        arena, &oip__model_infer_response__parameters_entry__descriptor, GB_COUNT(KEYS));
    if (!values || !answer->parameters)
        return false;
    for (; answer->n_parameters < GB_COUNT(KEYS); answer->n_parameters++) {
        answer->parameters[answer->n_parameters]->key = gb_unconst(KEYS[answer->n_parameters]);
        answer->parameters[answer->n_parameters]->value = values[answer->n_parameters];
    }
    values[0]->choice_case = OIP__INFER_PARAMETER__CHOICE_STRING_PARAM;
    values[0]->string_param = result->device;
    values[1]->choice_case = OIP__INFER_PARAMETER__CHOICE_INT64_PARAM;
    values[1]->int64_param = result->attempts;
    values[2]->choice_case = OIP__INFER_PARAMETER__CHOICE_BOOL_PARAM;
    values[2]->bool_param = result->fallback;
    return true;
}

static void add_output(const Pb__Argument *array, Oip__ModelInferResponse *answer)
{
    Oip__ModelInferResponse__InferOutputTensor *output = answer->outputs[answer->n_outputs++];
    output->name = array->name;
    output->datatype = gb_unconst(gbd_datatype_name((gb_type)array->type));
    output->shape = (int64_t *)array->shape;
    output->n_shape = array->n_shape;
    answer->raw_output_contents[answer->n_raw_output_contents++] = array->data;
}

gb_status gbd_infer_conclude(gbd_errand *e, gb_error *err)
{
    const memo *m = e->state;
    const Pb__JobResult *result = e->call.reply.run->results[0];
    gb_arena *arena = &e->call.arena;
    e->log = result->error ? result->error->log : NULL;
    GB_TRY(gb_error_from_wire(result->error, err));
    size_t most = GB_MAX(result->n_outputs, m->wanted.count);
    Oip__ModelInferResponse *answer = gbd_errand_answer(e, &oip__model_infer_response__descriptor);
    if (!answer || !write_placement(arena, result, answer) ||
        !(answer->outputs = gb_wire_new_list(
              arena, &oip__model_infer_response__infer_output_tensor__descriptor, most)) ||
        !(answer->raw_output_contents = gb_arena_zeroed(arena, most, sizeof(ProtobufCBinaryData))))
        return gb_out_of_memory(err);
    answer->model_name = m->model;
    answer->model_version = gb_unconst(GBD_MODEL_VERSION);
    answer->id = m->id;
    for (size_t w = 0; w < GB_MAX(m->wanted.count, 1); w++)
        for (size_t i = 0; i < result->n_outputs; i++)
            if (result->outputs[i]->value_case == PB__ARGUMENT__VALUE_DATA &&
                (!m->wanted.count || strcmp(m->wanted.items[w], result->outputs[i]->name) == 0))
                add_output(result->outputs[i], answer);
    return GB_OK;
}
