/* Reads a Run, or a chunk of a buffer, that is written the usual way. At anything else it declines,
 * and protobuf-c starts anew: an unknown field, a value that is longer than it need be, two
 * messages to merge, a fault, want of memory. So only protobuf-c ever refuses a message. */
#include "proto/envelope.h"

/* Above this, a Run's time goes to its arrays, and its memory needs gb_wire_unpack's budget. */
#define LARGEST_RUN (128 * GB_KIB)

enum {
    SHORTEST_LIST = 4 /* a power of two, as gb_arena_grow expects */
};

typedef struct reader {
    gb_arena *arena;
    bool borrows;  /* `bytes` fields point into the input */
    bool declined; /* what has been read is then of no use */
} reader;

typedef struct span {
    const uint8_t *at, *end;
} span;

static inline void decline(reader *r, span *rest)
{
    r->declined = true;
    rest->at = rest->end;
}

static inline void *allocate(reader *r, size_t size)
{
    void *memory = gb_arena_alloc(r->arena, size);
    if (!memory)
        r->declined = true;
    return memory;
}

static inline uint64_t take_number(reader *r, span *rest)
{
    if (rest->at < rest->end && *rest->at < 0x80)
        return *rest->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; rest->at < rest->end && shift < 64; shift += 7) {
        uint8_t byte = *rest->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80 && byte && value >> shift == byte)
            return value;
        if (byte < 0x80)
            break;
    }
    decline(r, rest);
    return 0;
}

static int64_t unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1 ^ -(value & 1));
}

static inline size_t size_of(span bytes)
{
    return (size_t)(bytes.end - bytes.at);
}

static inline span take(reader *r, span *rest, uint64_t size)
{
    const uint8_t *start = rest->at;
    if (size > size_of(*rest))
        decline(r, rest);
    else
        rest->at += size;
    return (span){start, rest->at};
}

static inline span take_body(reader *r, span *rest)
{
    return take(r, rest, take_number(r, rest));
}

static inline char *take_text(reader *r, span *rest)
{
    span body = take_body(r, rest);
    char *text = allocate(r, size_of(body) + 1);
    if (text)
        *(char *)mempcpy(text, body.at, size_of(body)) = '\0';
    return text;
}

static ProtobufCBinaryData read_bytes(reader *r, span body)
{
    size_t size = size_of(body);
    uint8_t *data = r->borrows ? gb_unconst(body.at) : gb_arena_copy(r->arena, body.at, size);
    r->declined |= !data;
    return (ProtobufCBinaryData){size, size ? data : NULL};
}

/* Any message. `earlier` is what its field holds so far. */
static void *read_other(reader *r, span body, const ProtobufCMessageDescriptor *type,
                        const void *earlier)
{
    void *message = NULL;
    r->declined = r->declined || earlier ||
                  gb_wire_unpack(r->arena, type, body.at, size_of(body), &message, NULL) != GB_OK;
    return message;
}

/* Adds a message to a repeated field, and returns the field's new value. */
static inline void *append(reader *r, void *list, size_t *count, void *message)
{
    void **grown = list;
    if (r->declined)
        return NULL;
    if (!*count)
        grown = gb_arena_alloc(r->arena, SHORTEST_LIST * sizeof message);
    else if (*count >= SHORTEST_LIST)
        grown = gb_arena_grow(r->arena, list, *count, sizeof message);
    if (grown)
        grown[(*count)++] = message;
    else
        r->declined = true;
    return grown;
}

static void read_shape(reader *r, span rest, Pb__Argument *argument)
{
    uint64_t *shape = argument->shape ? NULL : allocate(r, size_of(rest) * sizeof *shape);
    if (!shape)
        decline(r, &rest);
    while (rest.at < rest.end)
        shape[argument->n_shape++] = take_number(r, &rest);
    argument->shape = shape;
}

static inline void take_value(reader *r, span *rest, uint8_t key, Pb__Argument *argument)
{
    if (argument->value_case)
        r->declined = true;
    argument->value_case = (Pb__Argument__ValueCase)(key >> 3);
    if (key == GB_KEY_SIZED(4)) {
        argument->data = read_bytes(r, take_body(r, rest));
    } else if (key == GB_KEY_FIXED(5)) {
        span real = take(r, rest, sizeof argument->real);
        memcpy(&argument->real, real.at, size_of(real));
    } else if (key == GB_KEY_VARINT(6)) {
        argument->integer = unzigzag(take_number(r, rest));
    } else if (key == GB_KEY_VARINT(7)) {
        argument->natural = take_number(r, rest);
    } else if (key == GB_KEY_SIZED(8)) {
        argument->buffer = read_other(r, take_body(r, rest), &pb__buffer_ref__descriptor, NULL);
    } else {
        decline(r, rest);
    }
}

static Pb__Argument *read_argument(reader *r, span rest)
{
    Pb__Argument *argument = allocate(r, sizeof *argument);
    if (!argument)
        return NULL;
    *argument = (Pb__Argument)PB__ARGUMENT__INIT;
    while (rest.at < rest.end) {
        switch (*rest.at++) {
        case GB_KEY_SIZED(1):
            argument->name = take_text(r, &rest);
            break;
        case GB_KEY_VARINT(2):
            argument->type = (Pb__Type)take_number(r, &rest);
            break;
        case GB_KEY_SIZED(3):
            read_shape(r, take_body(r, &rest), argument);
            break;
        case GB_KEY_VARINT(9):
            argument->by_value = take_number(r, &rest) != 0;
            break;
        case GB_KEY_VARINT(10):
            argument->keep = take_number(r, &rest) != 0;
            break;
        case GB_KEY_VARINT(11):
            argument->as_is = take_number(r, &rest) != 0;
            break;
        default:
            take_value(r, &rest, rest.at[-1], argument);
        }
    }
    return argument;
}

static Pb__Job *read_job(reader *r, span rest)
{
    Pb__Job *job = allocate(r, sizeof *job);
    if (!job)
        return NULL;
    *job = (Pb__Job)PB__JOB__INIT;
    while (rest.at < rest.end) {
        switch (*rest.at++) {
        case GB_KEY_SIZED(1):
            job->kernel = take_text(r, &rest);
            break;
        case GB_KEY_SIZED(2):
            job->args = append(r, job->args, &job->n_args, read_argument(r, take_body(r, &rest)));
            break;
        default:
            decline(r, &rest);
        }
    }
    return job;
}

static Pb__RunRequest *read_run_request(reader *r, span rest)
{
    Pb__RunRequest *run = size_of(rest) <= LARGEST_RUN ? allocate(r, sizeof *run) : NULL;
    if (!run)
        return NULL;
    *run = (Pb__RunRequest)PB__RUN_REQUEST__INIT;
    while (rest.at < rest.end) {
        switch (*rest.at++) {
        case GB_KEY_SIZED(1):
            run->kernel = take_text(r, &rest);
            break;
        case GB_KEY_SIZED(2):
            run->jobs = append(r, run->jobs, &run->n_jobs, read_job(r, take_body(r, &rest)));
            break;
        case GB_KEY_SIZED(3):
            run->placement =
                read_other(r, take_body(r, &rest), &pb__placement__descriptor, run->placement);
            break;
        case GB_KEY_VARINT(4):
            run->priority = (int32_t)unzigzag((uint32_t)take_number(r, &rest));
            break;
        case GB_KEY_VARINT(5):
            run->dry_run = take_number(r, &rest) != 0;
            break;
        case GB_KEY_VARINT(6):
            run->spill = take_number(r, &rest) != 0;
            break;
        case GB_KEY_SIZED(7):
            run->definition = read_bytes(r, take_body(r, &rest));
            break;
        default:
            decline(r, &rest);
        }
    }
    return run;
}

static Pb__WriteBufferRequest *read_chunk_request(reader *r, span rest)
{
    Pb__WriteBufferRequest *write = allocate(r, sizeof *write);
    if (!write)
        return NULL;
    *write = (Pb__WriteBufferRequest)PB__WRITE_BUFFER_REQUEST__INIT;
    while (rest.at < rest.end) {
        switch (*rest.at++) {
        case GB_KEY_SIZED(1):
            write->buffer =
                read_other(r, take_body(r, &rest), &pb__buffer_ref__descriptor, write->buffer);
            break;
        case GB_KEY_SIZED(2):
            write->data = read_bytes(r, take_body(r, &rest));
            break;
        default:
            decline(r, &rest);
        }
    }
    return write;
}

static Pb__Request *read_request(reader *r, span rest)
{
    Pb__Request *request = allocate(r, sizeof *request);
    if (!request)
        return NULL;
    *request = (Pb__Request)PB__REQUEST__INIT;
    while (rest.at < rest.end) {
        switch (take_number(r, &rest)) {
        case GB_KEY_VARINT(1):
            request->id = take_number(r, &rest);
            break;
        case GB_KEY_VARINT(2):
            request->timeout_us = take_number(r, &rest);
            break;
        case GB_KEY_SIZED(3):
            request->token = take_text(r, &rest);
            break;
        case GB_KEY_SIZED(PB__REQUEST__METHOD_RUN):
            r->declined |= request->method_case != 0;
            request->method_case = PB__REQUEST__METHOD_RUN;
            request->run = read_run_request(r, take_body(r, &rest));
            break;
        case GB_KEY_SIZED(PB__REQUEST__METHOD_WRITE_BUFFER):
            r->declined |= request->method_case != 0;
            request->method_case = PB__REQUEST__METHOD_WRITE_BUFFER;
            request->write_buffer = read_chunk_request(r, take_body(r, &rest));
            break;
        default:
            decline(r, &rest);
        }
    }
    return request->run && !r->declined ? request : NULL; /* `run` stands for the whole union */
}

static Pb__JobResult *read_result(reader *r, span rest)
{
    Pb__JobResult *result = allocate(r, sizeof *result);
    if (!result)
        return NULL;
    *result = (Pb__JobResult)PB__JOB_RESULT__INIT;
    while (rest.at < rest.end) {
        switch (*rest.at++) {
        case GB_KEY_SIZED(2):
            result->outputs = append(r, result->outputs, &result->n_outputs,
                                     read_argument(r, take_body(r, &rest)));
            break;
        case GB_KEY_SIZED(3):
            result->device = take_text(r, &rest);
            break;
        case GB_KEY_VARINT(4):
            result->attempts = (uint32_t)take_number(r, &rest);
            break;
        case GB_KEY_VARINT(5):
            result->fallback = take_number(r, &rest) != 0;
            break;
        case GB_KEY_VARINT(6):
            result->queue_us = take_number(r, &rest);
            break;
        case GB_KEY_VARINT(7):
            result->transfer_us = take_number(r, &rest);
            break;
        case GB_KEY_VARINT(8):
            result->execute_us = take_number(r, &rest);
            break;
        case GB_KEY_VARINT(9):
            result->batch_size = (uint32_t)take_number(r, &rest);
            break;
        default: /* an error, a log, a plan or a graph's times */
            decline(r, &rest);
        }
    }
    return result;
}

static Pb__RunReply *read_run_reply(reader *r, span rest)
{
    Pb__RunReply *run = size_of(rest) <= LARGEST_RUN ? allocate(r, sizeof *run) : NULL;
    if (!run)
        return NULL;
    *run = (Pb__RunReply)PB__RUN_REPLY__INIT;
    while (rest.at < rest.end) {
        switch (*rest.at++) {
        case GB_KEY_SIZED(1):
            run->results =
                append(r, run->results, &run->n_results, read_result(r, take_body(r, &rest)));
            break;
        default:
            decline(r, &rest);
        }
    }
    return run;
}

static Pb__ReadBufferReply *read_chunk_reply(reader *r, span rest)
{
    Pb__ReadBufferReply *read = allocate(r, sizeof *read);
    if (!read)
        return NULL;
    *read = (Pb__ReadBufferReply)PB__READ_BUFFER_REPLY__INIT;
    r->borrows = true;
    while (rest.at < rest.end) {
        if (*rest.at++ == GB_KEY_SIZED(1))
            read->data = read_bytes(r, take_body(r, &rest));
        else
            decline(r, &rest);
    }
    return read;
}

static Pb__Reply *read_reply(reader *r, span rest)
{
    Pb__Reply *reply = allocate(r, sizeof *reply);
    if (!reply)
        return NULL;
    *reply = (Pb__Reply)PB__REPLY__INIT;
    while (rest.at < rest.end) {
        switch (take_number(r, &rest)) {
        case GB_KEY_VARINT(1):
            reply->id = take_number(r, &rest);
            break;
        case GB_KEY_SIZED(PB__REPLY__METHOD_RUN):
            r->declined |= reply->method_case != 0;
            reply->method_case = PB__REPLY__METHOD_RUN;
            reply->run = read_run_reply(r, take_body(r, &rest));
            break;
        case GB_KEY_SIZED(PB__REPLY__METHOD_READ_BUFFER):
            r->declined |= reply->method_case != 0;
            reply->method_case = PB__REPLY__METHOD_READ_BUFFER;
            reply->read_buffer = read_chunk_reply(r, take_body(r, &rest));
            break;
        default:
            decline(r, &rest);
        }
    }
    return reply->run && !r->declined ? reply : NULL;
}

static bool is_quick(gb_bytes packed)
{
    return packed.size && packed.size <= GB_LARGEST_QUICK_MESSAGE;
}

static span span_of(gb_bytes bytes)
{
    return (span){bytes.data, (const uint8_t *)bytes.data + bytes.size};
}

gb_status gb_request_unpack(gb_arena *arena, gb_bytes packed, Pb__Request **request, gb_error *err)
{
    if (is_quick(packed) && (*request = read_request(&(reader){arena, true}, span_of(packed))))
        return GB_OK;
    return gb_wire_unpack(arena, &pb__request__descriptor, packed.data, packed.size, request, err);
}

gb_status gb_reply_unpack(gb_arena *arena, gb_bytes packed, Pb__Reply **reply, gb_error *err)
{
    if (is_quick(packed) && (*reply = read_reply(&(reader){arena, false}, span_of(packed))))
        return GB_OK;
    return gb_wire_unpack(arena, &pb__reply__descriptor, packed.data, packed.size, reply, err);
}
