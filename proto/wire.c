#include "proto/wire.h"

#include "base/units.h"

_Static_assert((int)PB__CODE__UNAUTHENTICATED == (int)GB_UNAUTHENTICATED, "codes are cast");
_Static_assert((int)PB__TYPE__F64 == (int)GB_F64, "types are cast");

void *gb_wire_new(gb_arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = gb_arena_alloc(arena, type->sizeof_message);
    if (message)
        protobuf_c_message_init(type, message);
    return message;
}

void *gb_wire_new_list(gb_arena *arena, const ProtobufCMessageDescriptor *type, size_t count)
{
    size_t each = sizeof(void *) + type->sizeof_message;
    void **list = gb_arena_alloc(arena, gb_multiply_saturating(count, each));
    for (size_t i = 0; list && i < count; i++) {
        list[i] = (char *)(list + count) + i * type->sizeof_message;
        protobuf_c_message_init(type, list[i]);
    }
    return list;
}

typedef struct unpacking {
    gb_arena *arena;
    size_t allowance;
    bool starved;
} unpacking;

static void *allocate(void *context, size_t size)
{
    unpacking *state = context;
    size_t cost = gb_round_up(size, 16);
    void *memory = cost <= state->allowance ? gb_arena_alloc(state->arena, size) : NULL;
    if (memory)
        state->allowance -= cost;
    else
        state->starved = true;
    return memory;
}

static void release(void *context, void *memory)
{
    (void)context;
    (void)memory;
}

gb_status gb_wire_unpack(gb_arena *arena, const ProtobufCMessageDescriptor *type, const void *data,
                         size_t size, void *message_out, gb_error *err)
{
    /* Left alone, protobuf-c can allocate 76 times its input. This is room for the arrays, and
     * for the structs of as many small jobs as a request may hold. */
    unpacking state = {arena, size + GB_MIN(80 * size + 4 * GB_KIB, 64 * GB_MIB), false};
    ProtobufCAllocator allocator = {allocate, release, &state};
    void *message = protobuf_c_message_unpack(type, &allocator, size, data);
    memcpy(message_out, &message, sizeof message);
    if (message)
        return GB_OK;
    if (state.starved)
        return gb_fail(err, GB_RESOURCE_EXHAUSTED,
                       "a message of %s has too many fields to decode; send fewer jobs at once",
                       gb_show_size(size).text);
    return gb_fail(err, GB_INVALID_ARGUMENT, "these %zu bytes are not a %s message", size,
                   type->short_name);
}

void *gb_wire_pack(gb_arena *arena, const ProtobufCMessage *message, size_t *size)
{
    *size = protobuf_c_message_get_packed_size(message);
    void *data = gb_arena_alloc(arena, *size);
    if (data)
        protobuf_c_message_pack(message, data);
    return data;
}

gb_status gb_error_from_wire(const Pb__Error *wire, gb_error *err)
{
    if (!wire)
        return GB_OK;
    bool known = wire->code > PB__CODE__OK && wire->code <= PB__CODE__UNAUTHENTICATED;
    gb_status code = known ? (gb_status)wire->code : GB_UNKNOWN;
    gb_error_format(err, code, wire->retryable, "%s", wire->message);
    return code;
}

Pb__Error *gb_error_to_wire(gb_arena *arena, const gb_error *err, const char *log)
{
    static char nothing[] = "";
    static char no_memory[] = "out of memory";
    static Pb__Error last_resort = {PROTOBUF_C_MESSAGE_INIT(&pb__error__descriptor),
                                    PB__CODE__RESOURCE_EXHAUSTED, no_memory, false, nothing};
    Pb__Error *wire = gb_wire_new(arena, &pb__error__descriptor);
    if (!wire || !(wire->message = gb_arena_strdup(arena, err->message)) ||
        (log && !(wire->log = gb_arena_strdup(arena, log))))
        return &last_resort;
    wire->code = (Pb__Code)err->code;
    wire->retryable = err->retryable;
    return wire;
}
