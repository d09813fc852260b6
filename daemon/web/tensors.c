#include <inttypes.h>
#include <jansson.h>

#include "base/units.h"
#include "daemon/web/models.h"
#include "daemon/web/rest.h"
#include "proto/json.h"

/* A parsed number takes some thirty times the room of its text. */
#define LARGEST_JSON (16 * GB_MIB)

typedef struct decoder {
    gbd_rest *rest;
    gb_arena *arena;
    Oip__ModelInferRequest *infer;
    gb_bytes raw; /* what is left of the binary part */
    gb_error *err;
} decoder;

static gb_status copy_text(const decoder *d, const json_t *object, const char *key, char **text)
{
    const char *found = json_string_value(json_object_get(object, key));
    if (!found)
        return gb_fail(d->err, GB_INVALID_ARGUMENT, "'%s' must be a string", key);
    return (*text = gb_arena_strdup(d->arena, found)) ? GB_OK : gb_out_of_memory(d->err);
}

static const json_t *parameter_of(const json_t *object, const char *key)
{
    return json_object_get(json_object_get(object, "parameters"), key);
}

/* The data may be flat or nested. */
// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static gb_status flatten(const decoder *d, const json_t *value, gb_type type, unsigned depth,
                         gb_vec *data)
{
    if (json_is_array(value) && depth < GB_MAX_RANK) {
        for (size_t i = 0; i < json_array_size(value); i++)
            GB_TRY(flatten(d, json_array_get(value, i), type, depth + 1, data));
        return GB_OK;
    }
    gb_number number = {GB_F64, .real = json_number_value(value)};
    if (json_is_integer(value))
        number = (gb_number){GB_I64, .integer = json_integer_value(value)};
    void *element = gb_vec_extend(data, gb_type_size(type));
    if (!element)
        return gb_out_of_memory(d->err);
    if (!(json_is_number(value) ||
          (json_is_string(value) && gb_number_parse(json_string_value(value), &number))) ||
        !gb_number_store(number, type, element))
        return gb_fail(d->err, GB_INVALID_ARGUMENT, "element %zu is no %s",
                       data->size / gb_type_size(type) - 1, gbd_datatype_name(type));
    return GB_OK;
}

static gb_status decode_data(decoder *d, const json_t *input, const char *datatype,
                             ProtobufCBinaryData *data)
{
    const json_t *binary_size = parameter_of(input, "binary_data_size");
    if (binary_size) {
        data->len = (size_t)json_integer_value(binary_size);
        if (data->len > d->raw.size)
            return gb_fail(d->err, GB_INVALID_ARGUMENT,
                           "the body ends before its binary data does");
        data->data = gb_arena_alloc(d->arena, data->len);
        return data->data && gb_bytes_take(&d->raw, data->data, data->len)
                   ? GB_OK
                   : gb_out_of_memory(d->err);
    }
    gb_type type;
    gb_vec flat = {0};
    GB_TRY(gbd_datatype_named(datatype, &type, d->err));
    if (!json_object_get(input, "data"))
        return gb_fail(d->err, GB_INVALID_ARGUMENT, "it has no data");
    gb_status status = flatten(d, json_object_get(input, "data"), type, 0, &flat);
    *data = (ProtobufCBinaryData){flat.size, gb_arena_copy(d->arena, flat.data, flat.size)};
    gb_vec_free(&flat);
    return status != GB_OK || data->data ? status : gb_out_of_memory(d->err);
}

static gb_status decode_input(decoder *d, const json_t *input, size_t index)
{
    Oip__ModelInferRequest__InferInputTensor *tensor = d->infer->inputs[index];
    const json_t *shape = json_object_get(input, "shape");
    GB_TRY(copy_text(d, input, "name", &tensor->name));
    GB_TRY(copy_text(d, input, "datatype", &tensor->datatype));
    tensor->n_shape = json_array_size(shape);
    if (!(tensor->shape = gb_arena_zeroed(d->arena, tensor->n_shape, sizeof *tensor->shape)))
        return gb_out_of_memory(d->err);
    bool sound = json_is_array(shape);
    for (size_t i = 0; i < tensor->n_shape; i++) {
        sound &= json_is_integer(json_array_get(shape, i));
        tensor->shape[i] = json_integer_value(json_array_get(shape, i));
    }
    if (!sound)
        return gb_fail(d->err, GB_INVALID_ARGUMENT, "'shape' must be a list of integers");
    return decode_data(d, input, tensor->datatype, &d->infer->raw_input_contents[index]);
}

static gb_status decode_inputs(decoder *d, const json_t *inputs)
{
    Oip__ModelInferRequest *infer = d->infer;
    size_t count = infer->n_inputs = infer->n_raw_input_contents = json_array_size(inputs);
    infer->inputs = gb_wire_new_list(
        d->arena, &oip__model_infer_request__infer_input_tensor__descriptor, count);
    infer->raw_input_contents = gb_arena_zeroed(d->arena, count, sizeof(ProtobufCBinaryData));
    if (!infer->inputs || !infer->raw_input_contents)
        return gb_out_of_memory(d->err);
    for (size_t i = 0; i < count; i++) {
        gb_status status = decode_input(d, json_array_get(inputs, i), i);
        if (status != GB_OK) {
            gb_error_prefix(d->err, "input %zu", i);
            return status;
        }
    }
    if (d->raw.size)
        return gb_fail(d->err, GB_INVALID_ARGUMENT, "the body has %zu bytes that no input claims",
                       d->raw.size);
    return GB_OK;
}

static gb_status decode_parameters(const decoder *d, json_t *parameters)
{
    Oip__ModelInferRequest *infer = d->infer;
    size_t count = json_object_size(parameters);
    Oip__InferParameter **values =
        gb_wire_new_list(d->arena, &oip__infer_parameter__descriptor, count);
    infer->parameters =
        gb_wire_new_list(d->arena, &oip__model_infer_request__parameters_entry__descriptor, count);
    if (!values || !infer->parameters)
        return gb_out_of_memory(d->err);
    const char *key;
    json_t *given;
    json_object_foreach (parameters, key, given) {
        Oip__InferParameter *value = *values++;
        infer->parameters[infer->n_parameters]->value = value;
        if (!(infer->parameters[infer->n_parameters++]->key = gb_arena_strdup(d->arena, key)))
            return gb_out_of_memory(d->err);
        if (json_is_real(given)) {
            value->choice_case = OIP__INFER_PARAMETER__CHOICE_DOUBLE_PARAM;
            value->double_param = json_real_value(given);
        } else if (json_is_integer(given) || json_is_boolean(given)) {
            value->choice_case = OIP__INFER_PARAMETER__CHOICE_INT64_PARAM;
            value->int64_param = json_is_true(given) ? 1 : json_integer_value(given);
        } else {
            value->choice_case = OIP__INFER_PARAMETER__CHOICE_STRING_PARAM;
            GB_TRY(copy_text(d, parameters, key, &value->string_param));
        }
    }
    return GB_OK;
}

static gb_status decode_outputs(const decoder *d, const json_t *outputs)
{
    gbd_rest *rest = d->rest;
    gb_arena *lasting = &rest->errand.call.arena;
    size_t count = d->infer->n_outputs = rest->wish_count = json_array_size(outputs);
    d->infer->outputs = gb_wire_new_list(
        d->arena, &oip__model_infer_request__infer_requested_output_tensor__descriptor, count);
    if (!d->infer->outputs ||
        !(rest->wishes = gb_arena_zeroed(lasting, count, sizeof *rest->wishes)))
        return gb_out_of_memory(d->err);
    for (size_t i = 0; i < count; i++) {
        const json_t *binary = parameter_of(json_array_get(outputs, i), "binary_data");
        GB_TRY(copy_text(d, json_array_get(outputs, i), "name", &d->infer->outputs[i]->name));
        rest->wishes[i].is_binary = binary ? json_is_true(binary) : rest->all_binary;
        if (!(rest->wishes[i].output = gb_arena_strdup(lasting, d->infer->outputs[i]->name)))
            return gb_out_of_memory(d->err);
    }
    return GB_OK;
}

static gb_status decode_root(decoder *d, const json_t *root)
{
    const json_t *inputs = json_object_get(root, "inputs");
    const json_t *outputs = json_object_get(root, "outputs");
    if (!json_is_array(inputs) ||
        GB_MAX(json_array_size(inputs), json_array_size(outputs)) > 4 * (size_t)GB_MAX_PARAMS)
        return gb_fail(d->err, GB_INVALID_ARGUMENT,
                       "'inputs' must be a list of the model's inputs");
    if (json_object_get(root, "id"))
        GB_TRY(copy_text(d, root, "id", &d->infer->id));
    d->rest->all_binary = json_is_true(parameter_of(root, "binary_data_output"));
    GB_TRY(decode_inputs(d, inputs));
    GB_TRY(decode_parameters(d, json_object_get(root, "parameters")));
    return decode_outputs(d, outputs);
}

gb_status gbd_tensors_decode(gbd_rest *rest, gb_error *err)
{
    gbd_errand *e = &rest->errand;
    const char *body = e->body.size ? e->body.data : "";
    size_t json_size = rest->json_size ? rest->json_size : e->body.size;
    if (json_size > e->body.size)
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "Inference-Header-Content-Length is past the body's end");
    if (json_size > LARGEST_JSON)
        return gb_fail(err, GB_RESOURCE_EXHAUSTED, "JSON may take %s; send tensors as binary data",
                       gb_show_size(LARGEST_JSON).text);
    json_error_t problem;
    json_t *root = json_loadb(body, json_size, 0, &problem);
    if (!root)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the body is not JSON: line %d, column %d: %s",
                       problem.line, problem.column, problem.text);
    decoder d = {
        rest, &e->call.request_arena, e->input, {body + json_size, e->body.size - json_size}, err};
    gb_status status = decode_root(&d, root);
    json_decref(root);
    return status;
}

static bool is_binary(const gbd_rest *rest, const char *output)
{
    for (size_t i = 0; i < rest->wish_count; i++)
        if (strcmp(rest->wishes[i].output, output) == 0)
            return rest->wishes[i].is_binary;
    return rest->all_binary;
}

static void encode_output(const Oip__ModelInferResponse__InferOutputTensor *tensor,
                          ProtobufCBinaryData data, bool as_binary, FILE *out)
{
    fprintf(out, "{\"name\":\"%s\",\"datatype\":\"%s\",\"shape\":[", tensor->name,
            tensor->datatype);
    for (size_t i = 0; i < tensor->n_shape; i++)
        fprintf(out, "%s%" PRId64, i ? "," : "", tensor->shape[i]);
    if (as_binary) {
        fprintf(out, "],\"parameters\":{\"binary_data_size\":%zu}}", data.len);
        return;
    }
    gb_type type;
    gbd_datatype_named(tensor->datatype, &type, NULL);
    fputs("],\"data\":[", out);
    for (size_t at = 0; at < data.len; at += gb_type_size(type)) {
        fputs(at ? "," : "", out);
        gb_json_number(out, gb_number_load(type, data.data + at), type);
    }
    fputs("]}", out);
}

void gbd_tensors_encode(gbd_rest *rest, FILE *out)
{
    const Oip__ModelInferResponse *answer = (const void *)rest->errand.output;
    fprintf(out, "{\"model_name\":\"%s\",\"model_version\":\"%s\",", answer->model_name,
            answer->model_version);
    if (*answer->id) {
        fputs("\"id\":", out);
        gb_json_string(out, answer->id);
        fputc(',', out);
    }
    fprintf(out,
            "\"parameters\":{\"device\":\"%s\",\"attempts\":%" PRId64
            ",\"fallback\":%s},\"outputs\":[",
            answer->parameters[0]->value->string_param, answer->parameters[1]->value->int64_param,
            answer->parameters[2]->value->bool_param ? "true" : "false");
    for (size_t i = 0; i < answer->n_outputs; i++) {
        fputs(i ? "," : "", out);
        encode_output(answer->outputs[i], answer->raw_output_contents[i],
                      is_binary(rest, answer->outputs[i]->name), out);
    }
    fputs("]}\n", out);
    size_t json_size = (size_t)ftell(out);
    for (size_t i = 0; i < answer->n_outputs; i++) {
        if (!is_binary(rest, answer->outputs[i]->name))
            continue;
        rest->answer_json_size = json_size;
        rest->content_type = "application/octet-stream";
        fwrite(answer->raw_output_contents[i].data, 1, answer->raw_output_contents[i].len, out);
    }
}
