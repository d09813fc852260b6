/* A message is written from its end, so that each length is known when its turn comes. The same
 * code, given nowhere to write, measures it. */
#include "proto/envelope.h"

/* Makes one copy of the code that only measures, and one that writes. */
#define FLAT __attribute__((flatten))

typedef struct writer {
    bool writes;
    uint8_t *end;
    size_t size;
} writer;

static void put_raw(writer *w, const void *data, size_t size)
{
    w->size += size;
    if (w->writes && size)
        memcpy(w->end - w->size, data, size);
}

static void put_byte(writer *w, unsigned byte)
{
    put_raw(w, &(uint8_t){(uint8_t)byte}, 1);
}

static void put_varint(writer *w, uint64_t value)
{
    if (value < 0x80) {
        put_byte(w, (unsigned)value);
        return;
    }
    for (uint64_t rest = value; rest; rest >>= 7)
        w->size++;
    if (!w->writes)
        return;
    uint8_t *to = w->end - w->size;
    for (; value >= 0x80; value >>= 7)
        *to++ = (uint8_t)(value | 0x80);
    *to = (uint8_t)value;
}

static void put_always(writer *w, unsigned field, uint64_t value)
{
    put_varint(w, value);
    put_byte(w, GB_KEY_VARINT(field));
}

static void put_number(writer *w, unsigned field, uint64_t value)
{
    if (value)
        put_always(w, field, value);
}

static uint64_t zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ -(uint64_t)(value < 0);
}

/* Makes a field of all that was written since the size was `mark`. */
static void enclose(writer *w, unsigned field, size_t mark)
{
    put_varint(w, w->size - mark);
    put_varint(w, GB_KEY_SIZED(field));
}

static void put_bytes(writer *w, unsigned field, const void *data, size_t size)
{
    put_raw(w, data, size);
    enclose(w, field, w->size - size);
}

static void put_text(writer *w, unsigned field, const char *text)
{
    if (text && *text)
        put_bytes(w, field, text, strlen(text));
}

/* Any message, or NULL. */
static void put_other(writer *w, unsigned field, const void *message)
{
    if (!message)
        return;
    size_t mark = w->size;
    w->size += protobuf_c_message_get_packed_size(message);
    if (w->writes)
        protobuf_c_message_pack(message, w->end - w->size);
    enclose(w, field, mark);
}

static void put_value(writer *w, const Pb__Argument *argument)
{
    switch (argument->value_case) {
    case PB__ARGUMENT__VALUE_BUFFER:
        put_other(w, 8, argument->buffer);
        break;
    case PB__ARGUMENT__VALUE_NATURAL:
        put_always(w, 7, argument->natural);
        break;
    case PB__ARGUMENT__VALUE_INTEGER:
        put_always(w, 6, zigzag(argument->integer));
        break;
    case PB__ARGUMENT__VALUE_REAL:
        put_raw(w, &argument->real, sizeof argument->real);
        put_byte(w, GB_KEY_FIXED(5));
        break;
    case PB__ARGUMENT__VALUE_DATA:
        put_bytes(w, 4, argument->data.data, argument->data.len);
        break;
    default:
        break;
    }
}

static void put_argument(writer *w, unsigned field, const Pb__Argument *argument)
{
    size_t mark = w->size;
    put_number(w, 11, argument->as_is != 0);
    put_number(w, 10, argument->keep != 0);
    put_number(w, 9, argument->by_value != 0);
    put_value(w, argument);
    size_t shape_mark = w->size;
    for (size_t i = argument->n_shape; i-- > 0;)
        put_varint(w, argument->shape[i]);
    if (argument->n_shape)
        enclose(w, 3, shape_mark);
    put_number(w, 2, (uint64_t)(int32_t)argument->type);
    put_text(w, 1, argument->name);
    enclose(w, field, mark);
}

static void put_job(writer *w, unsigned field, const Pb__Job *job)
{
    size_t mark = w->size;
    for (size_t i = job->n_args; i-- > 0;)
        put_argument(w, 2, job->args[i]);
    put_text(w, 1, job->kernel);
    enclose(w, field, mark);
}

static void put_run(writer *w, const Pb__RunRequest *run)
{
    if (run->definition.len)
        put_bytes(w, 7, run->definition.data, run->definition.len);
    put_number(w, 6, run->spill != 0);
    put_number(w, 5, run->dry_run != 0);
    put_number(w, 4, zigzag(run->priority));
    put_other(w, 3, run->placement);
    for (size_t i = run->n_jobs; i-- > 0;)
        put_job(w, 2, run->jobs[i]);
    put_text(w, 1, run->kernel);
    enclose(w, PB__REQUEST__METHOD_RUN, 0);
}

static void put_chunk_head(writer *w, const Pb__WriteBufferRequest *write)
{
    size_t mark = -write->data.len; /* as if the data had been written */
    enclose(w, 2, mark);
    put_other(w, 1, write->buffer);
    enclose(w, PB__REQUEST__METHOD_WRITE_BUFFER, mark);
}

static size_t put_request(writer *w, const Pb__Request *request)
{
    if (request->method_case == PB__REQUEST__METHOD_RUN)
        put_run(w, request->run);
    else
        put_chunk_head(w, request->write_buffer);
    put_text(w, 3, request->token);
    put_number(w, 2, request->timeout_us);
    put_number(w, 1, request->id);
    return w->size;
}

static void put_result(writer *w, unsigned field, const Pb__JobResult *result)
{
    size_t mark = w->size;
    for (size_t i = result->n_nodes; i-- > 0;)
        put_other(w, 12, result->nodes[i]);
    put_other(w, 11, result->plan);
    put_text(w, 10, result->log);
    put_number(w, 9, result->batch_size);
    put_number(w, 8, result->execute_us);
    put_number(w, 7, result->transfer_us);
    put_number(w, 6, result->queue_us);
    put_number(w, 5, result->fallback != 0);
    put_number(w, 4, result->attempts);
    put_text(w, 3, result->device);
    for (size_t i = result->n_outputs; i-- > 0;)
        put_argument(w, 2, result->outputs[i]);
    put_other(w, 1, result->error);
    enclose(w, field, mark);
}

static size_t put_reply(writer *w, const Pb__Reply *reply)
{
    for (size_t i = reply->run->n_results; i-- > 0;)
        put_result(w, 1, reply->run->results[i]);
    enclose(w, PB__REPLY__METHOD_RUN, 0);
    put_other(w, 2, reply->error);
    put_number(w, 1, reply->id);
    return w->size;
}

gb_bytes gb_request_tail(const Pb__Request *request)
{
    return request->method_case == PB__REQUEST__METHOD_WRITE_BUFFER
               ? (gb_bytes){request->write_buffer->data.data, request->write_buffer->data.len}
               : (gb_bytes){0};
}

static bool is_by_hand(const Pb__Request *request)
{
    return request->method_case == PB__REQUEST__METHOD_RUN || gb_request_tail(request).size;
}

FLAT size_t gb_request_size(const Pb__Request *request)
{
    return is_by_hand(request) ? put_request(&(writer){0}, request)
                               : pb__request__get_packed_size(request);
}

FLAT void gb_request_pack(const Pb__Request *request, uint8_t *to, size_t size)
{
    if (is_by_hand(request))
        put_request(&(writer){true, to + size, 0}, request);
    else
        pb__request__pack(request, to);
}

FLAT size_t gb_reply_size(const Pb__Reply *reply)
{
    return reply->method_case == PB__REPLY__METHOD_RUN ? put_reply(&(writer){0}, reply)
                                                       : pb__reply__get_packed_size(reply);
}

FLAT void gb_reply_pack(const Pb__Reply *reply, uint8_t *to, size_t size)
{
    if (reply->method_case == PB__REPLY__METHOD_RUN)
        put_reply(&(writer){true, to + size, 0}, reply);
    else
        pb__reply__pack(reply, to);
}
