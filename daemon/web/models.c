#include "daemon/web/models.h"

#include "daemon/catalog/catalog.h"
#include "daemon/sched/choice.h"
#include "daemon/service/health.h"

#define PLATFORM "gpubridge"

static const struct {
    const char *name;
    Oip__DataType number;
} DATATYPES[] = {
    [GB_I8] = {"INT8", OIP__DATA_TYPE__TYPE_INT8},
    [GB_U8] = {"UINT8", OIP__DATA_TYPE__TYPE_UINT8},
    [GB_I16] = {"INT16", OIP__DATA_TYPE__TYPE_INT16},
    [GB_U16] = {"UINT16", OIP__DATA_TYPE__TYPE_UINT16},
    [GB_I32] = {"INT32", OIP__DATA_TYPE__TYPE_INT32},
    [GB_U32] = {"UINT32", OIP__DATA_TYPE__TYPE_UINT32},
    [GB_I64] = {"INT64", OIP__DATA_TYPE__TYPE_INT64},
    [GB_U64] = {"UINT64", OIP__DATA_TYPE__TYPE_UINT64},
    [GB_F16] = {"FP16", OIP__DATA_TYPE__TYPE_FP16},
    [GB_BF16] = {"BF16", OIP__DATA_TYPE__TYPE_BF16},
    [GB_F32] = {"FP32", OIP__DATA_TYPE__TYPE_FP32},
    [GB_F64] = {"FP64", OIP__DATA_TYPE__TYPE_FP64},
};

const char *gbd_datatype_name(gb_type type)
{
    return DATATYPES[type].name;
}

gb_status gbd_datatype_named(const char *name, gb_type *type, gb_error *err)
{
    for (*type = GB_F64; *type >= GB_I8; (*type)--)
        if (strcmp(name, DATATYPES[*type].name) == 0)
            return GB_OK;
    return gb_fail(err, GB_INVALID_ARGUMENT, "no kernel takes the datatype '%.40s'", name);
}

gb_status gbd_model_find(const char *name, const char *version, gbd_kernel **kernel, gb_error *err)
{
    GB_TRY(gbd_catalog_resolve(name, kernel, err));
    if (*version && strcmp(version, GBD_MODEL_VERSION) != 0)
        return gb_fail(err, GB_NOT_FOUND, "%s has only the version " GBD_MODEL_VERSION, name);
    return GB_OK;
}

static gb_status server_live(gbd_errand *e, gb_error *err)
{
    Oip__ServerLiveResponse *answer = gbd_errand_answer(e, &oip__server_live_response__descriptor);
    if (!answer)
        return gb_out_of_memory(err);
    answer->live = gbd_is_live();
    return GB_OK;
}

static gb_status server_ready(gbd_errand *e, gb_error *err)
{
    Oip__ServerReadyResponse *answer =
        gbd_errand_answer(e, &oip__server_ready_response__descriptor);
    if (!answer)
        return gb_out_of_memory(err);
    answer->ready = gbd_is_ready();
    return GB_OK;
}

static gb_status server_metadata(gbd_errand *e, gb_error *err)
{
    static const char *const EXTENSIONS[] = {"binary_tensor_data", "model_configuration",
                                             "model_repository", "parameters"};
    Oip__ServerMetadataResponse *answer =
        gbd_errand_answer(e, &oip__server_metadata_response__descriptor);
    if (!answer)
        return gb_out_of_memory(err);
    answer->name = gb_unconst(PLATFORM);
    answer->version = gb_unconst(GB_VERSION);
    answer->extensions = gb_unconst(EXTENSIONS);
    answer->n_extensions = GB_COUNT(EXTENSIONS);
    return GB_OK;
}

static gb_status check_ready(const char *name, const char *version, gb_error *err)
{
    gbd_kernel *kernel;
    GB_TRY(gbd_model_find(name, version, &kernel, err));
    for (unsigned i = 0; i < gbd_device_count(); i++)
        if (gbd_is_permitted(kernel, gbd_device_at(i)) &&
            !gbd_breaker_is_open(&gbd_device_at(i)->breaker, gb_now()))
            return GB_OK;
    return gb_fail(err, GB_UNAVAILABLE, "no device can run it now");
}

static gb_status model_ready(gbd_errand *e, gb_error *err)
{
    const Oip__ModelReadyRequest *request = e->input;
    Oip__ModelReadyResponse *answer = gbd_errand_answer(e, &oip__model_ready_response__descriptor);
    if (!answer)
        return gb_out_of_memory(err);
    answer->ready = check_ready(request->name, request->version, err) == GB_OK;
    return GB_OK;
}

/* Whether every call must give it. The others may be given all the same. */
static bool is_required(const gb_descriptor *d, const gb_param *param)
{
    if (param->use != GB_USE_SCALAR)
        return gb_param_is_input(param) && !param->default_buffer && !param->default_data;
    uint64_t bound = 0;
    for (const gb_param *array = d->params; array < d->params + d->param_count; array++)
        for (unsigned i = 0; gb_param_is_input(array) && i < array->rank; i++)
            bound |= __builtin_popcountll(array->shape[i].uses) == 1 ? array->shape[i].uses : 0;
    return !param->has_default && !param->formula.text &&
           (param->variable < 0 || !(bound & gb_bit((unsigned)param->variable)));
}

static bool is_returned(const gb_param *param)
{
    return gb_param_is_output(param) && !param->default_buffer;
}

static bool write_shape(gb_arena *arena, const gb_param *param, int64_t **shape, size_t *rank)
{
    *rank = GB_MAX(param->rank, 1);
    if (!(*shape = gb_arena_zeroed(arena, *rank, sizeof **shape)))
        return false;
    **shape = 1;
    for (unsigned i = 0; i < param->rank; i++)
        if (param->loose || param->shape[i].uses ||
            gb_expr_eval(&param->shape[i], NULL, *shape + i, NULL))
            (*shape)[i] = -1;
    return true;
}

static bool write_tensor(gb_arena *arena, const gb_param *param,
                         Oip__ModelMetadataResponse__TensorMetadata *tensor)
{
    tensor->name = gb_unconst(param->name);
    tensor->datatype = gb_unconst(DATATYPES[param->type].name);
    return write_shape(arena, param, &tensor->shape, &tensor->n_shape);
}

static gb_status model_metadata(gbd_errand *e, gb_error *err)
{
    static const char *const VERSIONS[] = {GBD_MODEL_VERSION};
    const ProtobufCMessageDescriptor *type =
        &oip__model_metadata_response__tensor_metadata__descriptor;
    const Oip__ModelMetadataRequest *request = e->input;
    gb_arena *arena = &e->call.arena;
    gbd_kernel *kernel;
    GB_TRY(gbd_model_find(request->name, request->version, &kernel, err));
    const gb_descriptor *d = &kernel->descriptor;
    Oip__ModelMetadataResponse *answer =
        gbd_errand_answer(e, &oip__model_metadata_response__descriptor);
    if (!answer || !(answer->inputs = gb_wire_new_list(arena, type, d->param_count)) ||
        !(answer->outputs = gb_wire_new_list(arena, type, d->param_count)))
        return gb_out_of_memory(err);
    answer->name = request->name;
    answer->platform = gb_unconst(PLATFORM);
    answer->versions = gb_unconst(VERSIONS);
    answer->n_versions = 1;
    for (const gb_param *param = d->params; param < d->params + d->param_count; param++)
        if ((is_required(d, param) &&
             !write_tensor(arena, param, answer->inputs[answer->n_inputs++])) ||
            (is_returned(param) &&
             !write_tensor(arena, param, answer->outputs[answer->n_outputs++])))
            return gb_out_of_memory(err);
    return GB_OK;
}

static bool write_config(gb_arena *arena, const gb_descriptor *d, Oip__ModelConfig *config)
{
    config->name = gb_unconst(d->id);
    config->platform = config->backend = gb_unconst(PLATFORM);
    config->input = gb_wire_new_list(arena, &oip__model_input__descriptor, d->param_count);
    config->output = gb_wire_new_list(arena, &oip__model_output__descriptor, d->param_count);
    bool written = config->input && config->output;
    for (const gb_param *param = d->params; written && param < d->params + d->param_count;
         param++) {
        if (is_required(d, param)) {
            Oip__ModelInput *input = config->input[config->n_input++];
            input->name = gb_unconst(param->name);
            input->data_type = DATATYPES[param->type].number;
            written = write_shape(arena, param, &input->dims, &input->n_dims);
        }
        if (written && is_returned(param)) {
            Oip__ModelOutput *output = config->output[config->n_output++];
            output->name = gb_unconst(param->name);
            output->data_type = DATATYPES[param->type].number;
            written = write_shape(arena, param, &output->dims, &output->n_dims);
        }
    }
    return written;
}

static gb_status model_config(gbd_errand *e, gb_error *err)
{
    const Oip__ModelConfigRequest *request = e->input;
    gbd_kernel *kernel;
    GB_TRY(gbd_model_find(request->name, request->version, &kernel, err));
    Oip__ModelConfigResponse *answer =
        gbd_errand_answer(e, &oip__model_config_response__descriptor);
    if (!answer ||
        !(answer->config = gb_wire_new(&e->call.arena, &oip__model_config__descriptor)) ||
        !write_config(&e->call.arena, &kernel->descriptor, answer->config))
        return gb_out_of_memory(err);
    return GB_OK;
}

static gb_status repository_index(gbd_errand *e, gb_error *err)
{
    size_t count;
    const gbd_entry *entries = gbd_catalog_entries(&count);
    gb_arena *arena = &e->call.arena;
    Oip__RepositoryIndexResponse *answer =
        gbd_errand_answer(e, &oip__repository_index_response__descriptor);
    if (!answer || !(answer->models = gb_wire_new_list(
                         arena, &oip__repository_index_response__model_index__descriptor, count)))
        return gb_out_of_memory(err);
    for (size_t i = 0; i < count; i++) {
        Oip__RepositoryIndexResponse__ModelIndex *model = answer->models[answer->n_models];
        if (!(model->name = gb_arena_strdup(arena, gbd_entry_kernel(&entries[i])->descriptor.id)))
            return gb_out_of_memory(err);
        bool ready = check_ready(model->name, "", err) == GB_OK;
        model->version = gb_unconst(GBD_MODEL_VERSION);
        model->state = gb_unconst(ready ? "READY" : "UNAVAILABLE");
        if (!(model->reason = gb_arena_strdup(arena, ready ? "" : err->message)))
            return gb_out_of_memory(err);
        answer->n_models += ready || !((const Oip__RepositoryIndexRequest *)e->input)->ready;
    }
    return GB_OK;
}

bool gbd_models_procedure(const char *name, gbd_procedure *procedure)
{
    static const struct {
        const char *name;
        gbd_procedure procedure;
    } METHODS[] = {
        {"ModelInfer",
         {&oip__model_infer_request__descriptor, gbd_infer_begin, gbd_infer_conclude}},
        {"ServerLive", {&oip__server_live_request__descriptor, server_live, .is_open = true}},
        {"ServerReady", {&oip__server_ready_request__descriptor, server_ready, .is_open = true}},
        {"ServerMetadata", {&oip__server_metadata_request__descriptor, server_metadata}},
        {"ModelReady", {&oip__model_ready_request__descriptor, model_ready}},
        {"ModelMetadata", {&oip__model_metadata_request__descriptor, model_metadata}},
        {"ModelConfig", {&oip__model_config_request__descriptor, model_config}},
        {"RepositoryIndex", {&oip__repository_index_request__descriptor, repository_index}},
    };
    for (size_t i = 0; i < GB_COUNT(METHODS); i++) {
        *procedure = METHODS[i].procedure;
        if (strcmp(name, METHODS[i].name) == 0)
            return true;
    }
    return false;
}
