#include "daemon/service/arguments.h"

#include <inttypes.h>

#include "daemon/sched/residency.h"

static void add_defaults(gbd_arguments *a, const gbd_kernel *kernel)
{
    for (unsigned p = 0; p < kernel->descriptor.param_count; p++) {
        const gb_param *param = &kernel->descriptor.params[p];
        const Pb__Argument *data = kernel->graph ? kernel->graph->data[p] : NULL;
        bool wanted = param->default_buffer || data;
        for (size_t i = 0; wanted && i < a->count; i++)
            wanted = strcmp(a->given[i].name, param->name) != 0;
        if (!wanted)
            continue;
        a->given[a->count] =
            data ? (gb_given){param->name,   GB_GIVEN_DATA, {0},           param->type,
                              data->n_shape, data->shape,   data->data.len}
                 : (gb_given){.name = param->name};
        a->supplies[a->count++] =
            (gbd_supply){data ? data->data.data : NULL, .ref.name = param->default_buffer};
    }
}

static gb_status take_overrides(gbd_arguments *a, gbd_job *job, gb_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < a->count; i++) {
        if (gb_graph_is_override(job->kernel->graph, a->given[i].name)) {
            GB_TRY(gb_graph_override(job->kernel->graph, &a->given[i], &job->graph->call,
                                     &job->graph->arena, err));
        } else {
            a->given[kept] = a->given[i];
            a->supplies[kept++] = a->supplies[i];
        }
    }
    a->count = kept;
    return GB_OK;
}

/* Finds an argument's buffer, and describes it for binding. */
static gb_status resolve(gbd_arguments *a, size_t index, const gbd_job *job, gb_error *err)
{
    gb_given *given = &a->given[index];
    gbd_supply *supply = &a->supplies[index];
    const gb_param *param = gb_descriptor_param(&job->kernel->descriptor, given->name);
    GB_TRY(gbd_ref_resolve(job->client, supply->ref, &supply->buffer, err));
    const gbd_buffer *buffer = supply->buffer;
    bool is_output = param && param->use == GB_USE_OUT;
    given->kind = !is_output ? GB_GIVEN_DATA : given->type ? GB_GIVEN_ROOM : GB_GIVEN_ANY_ROOM;
    /* A table always has two dimensions, so a lone row or column is how it writes a vector. */
    bool is_vector = param && param->rank == 1 && !param->loose && buffer->rank == 2 &&
                     (buffer->shape[0] == 1 || buffer->shape[1] == 1);
    if (!given->type && buffer->type && !supply->ref.offset && !is_vector) {
        given->type = buffer->type;
        given->rank = buffer->rank;
        given->shape = buffer->shape;
    } else if (!given->type && param) {
        given->type = buffer->type ? buffer->type : param->type;
        a->lengths[index] = (buffer->host.size - GB_MIN(supply->ref.offset, buffer->host.size)) /
                            gb_type_size(given->type);
        given->rank = 1;
        given->shape = &a->lengths[index];
    }
    given->size = gb_multiply_saturating(gb_shape_elements(given->shape, given->rank),
                                         gb_type_size(given->type));
    return GB_OK;
}

static gb_status check_use(const gbd_job *job, unsigned index, const gbd_supply *supply,
                           gb_error *err)
{
    const gb_param *params = job->kernel->descriptor.params;
    const gbd_buffer *buffer = supply->buffer;
    uint64_t offset = supply->ref.offset;
    bool writes = gb_param_is_output(&params[index]) && !supply->by_value;
    if (!gb_range_fits(offset, job->binding.words[index], buffer->host.size))
        return gb_fail(err, GB_OUT_OF_RANGE,
                       "it takes %" PRIu64 " bytes from offset %" PRIu64
                       ", but its buffer has %" PRIu64,
                       job->binding.words[index], offset, buffer->host.size);
    if (offset % gb_type_size(params[index].type))
        return gb_fail(err, GB_INVALID_ARGUMENT,
                       "its offset is not a multiple of its element's size");
    if (writes)
        GB_TRY(gbd_buffer_check_writable(buffer, err));
    for (unsigned i = 0; i < index; i++)
        if (job->arrays[i].access.buffer == buffer && (writes || job->arrays[i].access.writes))
            return gb_fail(err, GB_INVALID_ARGUMENT,
                           "it has the same buffer as %s, and one of them is written",
                           params[i].name);
    return GB_OK;
}

/* The job reads the buffer's memory as it would a copy of its own, so nothing may change it. */
static gb_status take_by_value(gbd_job *job, unsigned index, const gbd_supply *supply,
                               gb_error *err)
{
    gbd_buffer *buffer = supply->buffer;
    uint64_t size = job->binding.words[index];
    GB_TRY(gbd_buffer_check(buffer, err));
    if (!gb_param_is_input(&job->kernel->descriptor.params[index]) || buffer->kind == GBD_SHARED ||
        buffer->writers || !gbd_host_is_current(buffer))
        return gb_fail(err, GB_FAILED_PRECONDITION,
                       "by_value is for an input whose buffer is written and at rest");
    buffer->sealed = true;
    job->lent_bytes += size;
    job->arrays[index].lender = gbd_buffer_retain(buffer);
    if (size)
        job->arrays[index].input = (gbd_span){gbd_block_retain(buffer->host.block),
                                              buffer->host.offset + supply->ref.offset, size};
    return GB_OK;
}

static gb_status attach(gbd_job *job, unsigned index, const gbd_supply *supply, gb_error *err)
{
    const gb_param *param = &job->kernel->descriptor.params[index];
    gbd_array *array = &job->arrays[index];
    array->keep = supply->keep && gb_param_is_output(param);
    job->solo |= array->keep; /* so that the buffer pins no other job's memory */
    if (!supply->buffer)
        return GB_OK;
    GB_TRY(check_use(job, index, supply, err));
    if (supply->by_value)
        return take_by_value(job, index, supply, err);
    if (param->passing == GB_PASS_BYTES)
        return gb_fail(err, GB_INVALID_ARGUMENT, "it is passed by value, and cannot be a buffer");
    array->as_is = supply->as_is && param->use == GB_USE_OUT;
    if (array->as_is) /* a kernel may count on its outputs starting at zero */
        GB_TRY(gbd_client_require_admin(job->client, "pass an output with content", err));
    array->keep = false;
    array->offset = supply->ref.offset;
    array->access = (gbd_access){.buffer = gbd_buffer_retain(supply->buffer),
                                 .writes = gb_param_is_output(param)};
    job->uses_buffers = true;
    job->runs_once |= (param->use == GB_USE_INOUT || array->as_is) && job->kind == GBD_JOB_RUN;
    return GB_OK;
}

gb_status gbd_arguments_bind(gbd_arguments *a, gbd_job *job, const gbd_supply **supplies,
                             gb_error *err)
{
    const gb_descriptor *d = &job->kernel->descriptor;
    const gb_given *matched[GB_MAX_PARAMS];
    if (a->count > GBD_MOST_ARGUMENTS)
        return gb_fail(err, GB_INVALID_ARGUMENT, "a job has at most %d arguments",
                       GBD_MOST_ARGUMENTS);
    if (job->graph)
        GB_TRY(take_overrides(a, job, err));
    add_defaults(a, job->kernel);
    for (size_t i = 0; i < a->count; i++) {
        if (a->supplies[i].ref.name && resolve(a, i, job, err) != GB_OK) {
            gb_error_prefix(err, "%.80s", a->given[i].name);
            return err->code;
        }
    }
    GB_TRY(
        gb_precedent_bind(job->kernel->precedent, a->given, a->count, matched, &job->binding, err));
    if (job->graph)
        GB_TRY(gb_graph_keep_shapes(job->kernel->graph, matched, &job->graph->call,
                                    &job->graph->arena, err));
    for (unsigned i = 0; i < d->param_count; i++) {
        supplies[i] = matched[i] ? &a->supplies[matched[i] - a->given] : NULL;
        if (supplies[i] && attach(job, i, supplies[i], err) != GB_OK) {
            gb_error_prefix(err, "%s", d->params[i].name);
            return err->code;
        }
    }
    return GB_OK;
}

static gb_status keep_output(gbd_client *client, gbd_array *array, gb_error *err)
{
    gbd_buffer *buffer;
    /* The job's charge covers these bytes already, and ends as the buffer's begins. */
    GB_TRY(gbd_buffer_check_quota(client, 0, err));
    gbd_block_retain(array->output.block);
    GB_TRY(gbd_buffer_new(client, GBD_RESIDENT, array->output, &buffer, err));
    gb_status status = gbd_handle_open(client, buffer, &array->kept, err);
    gbd_buffer_release(buffer);
    return status;
}

gb_status gbd_keep_outputs(gbd_job *job, gb_error *err)
{
    unsigned count = job->kernel->descriptor.param_count;
    gb_status status = GB_OK;
    for (unsigned i = 0; i < count && status == GB_OK; i++)
        if (job->arrays[i].keep)
            status = keep_output(job->client, &job->arrays[i], err);
    for (unsigned i = 0; i < count && status != GB_OK; i++)
        if (job->arrays[i].kept)
            gbd_handle_close(job->client, job->arrays[i].kept, NULL);
    return status;
}
