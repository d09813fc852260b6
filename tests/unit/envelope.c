/* Messages are made from protobuf-c's tables, so a field that joins the .proto is tested at once.
 */
#include <stdlib.h>

#include "tests/support/codecs.h"
#include "tests/support/expect.h"

static unsigned short seed[3];
static unsigned method = PB__REQUEST__METHOD_RUN; /* of the next request or reply */

static const unsigned METHODS[] = {PB__REQUEST__METHOD_RUN, PB__REQUEST__METHOD_WRITE_BUFFER,
                                   PB__REQUEST__METHOD_READ_BUFFER};

static size_t below(size_t limit)
{
    return (size_t)nrand48(seed) % limit;
}

/* Of any length in bits. */
static uint64_t any_number(void)
{
    return ((uint64_t)jrand48(seed) << 32 ^ (uint32_t)jrand48(seed)) >> below(64);
}

static size_t size_of(const ProtobufCFieldDescriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

// NOLINTBEGIN(misc-no-recursion): no message contains itself
static void *any_message(gb_arena *arena, const ProtobufCMessageDescriptor *type);

static void set_any_value(gb_arena *arena, const ProtobufCFieldDescriptor *field, void *to)
{
    uint64_t number = any_number();
    char *text = gb_arena_printf(arena, "%*s", (int)(below(8) ? below(9) : below(300)), "");
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        *(ProtobufCBinaryData *)to = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    else if (field->type == PROTOBUF_C_TYPE_STRING)
        *(char **)to = text;
    else if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        *(void **)to = any_message(arena, field->descriptor);
    else
        memcpy(to, &number, size_of(field));
}

static void *any_message(gb_arena *arena, const ProtobufCMessageDescriptor *type)
{
    char *message = gb_wire_new(arena, type);
    for (const ProtobufCFieldDescriptor *f = type->fields; f < type->fields + type->n_fields; f++) {
        bool is_envelope = type == &pb__request__descriptor || type == &pb__reply__descriptor;
        bool in_oneof = f->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
        if (is_envelope && in_oneof ? f->id != method : below(5) < 3)
            continue;
        if (in_oneof)
            memcpy(message + f->quantifier_offset, &f->id, sizeof f->id);
        if (f->label != PROTOBUF_C_LABEL_REPEATED) {
            set_any_value(arena, f, message + f->offset);
            continue;
        }
        size_t count = below(6);
        char *items = gb_arena_zeroed(arena, count, size_of(f));
        for (size_t i = 0; i < count; i++)
            set_any_value(arena, f, items + i * size_of(f));
        memcpy(message + f->quantifier_offset, &count, sizeof count);
        memcpy(message + f->offset, &items, sizeof items);
    }
    return message;
}
// NOLINTEND(misc-no-recursion)

Test(envelope, a_message_is_packed_to_the_bytes_that_protobuf_gives)
{
    for (int i = 0; i < 15000; i++) {
        gb_arena arena = {0};
        method = METHODS[i % 3];
        Pb__Request *request = any_message(&arena, &pb__request__descriptor);
        size_t size = gb_request_size(request);
        gb_bytes tail = gb_request_tail(request);
        uint8_t *packed = gb_arena_alloc(&arena, size + tail.size);
        gb_request_pack(request, packed, size);
        size += tail.size;
        gb_bytes_take(&tail, packed + size - tail.size, tail.size);
        expect(same_bytes((gb_bytes){packed, size}, packed_by_protobuf(&arena, request)));

        Pb__Reply *reply = any_message(&arena, &pb__reply__descriptor);
        size = gb_reply_size(reply);
        packed = gb_arena_alloc(&arena, size);
        gb_reply_pack(reply, packed, size);
        expect(same_bytes((gb_bytes){packed, size}, packed_by_protobuf(&arena, reply)));
        gb_arena_free(&arena);
    }
}

Test(envelope, whole_damaged_cut_and_doubled_messages_are_read_as_protobuf_reads_them)
{
    for (int i = 0; i < 60000; i++) {
        gb_arena arena = {0};
        method = METHODS[i % 3];
        gb_bytes packed = packed_by_protobuf(
            &arena, any_message(&arena, i % 2 ? &pb__request__descriptor : &pb__reply__descriptor));
        uint8_t *twice = gb_arena_alloc(&arena, 2 * packed.size);
        if (!packed.data || !twice)
            abort();
        memcpy(mempcpy(twice, packed.data, packed.size), packed.data, packed.size);
        expect(decoders_agree(packed));
        expect(decoders_agree((gb_bytes){twice, 2 * packed.size}));
        expect(decoders_agree((gb_bytes){twice, below(packed.size)}));
        for (int damage = 0; damage < 4; damage++) {
            twice[below(packed.size)] ^= (uint8_t)(1U << below(8));
            expect(decoders_agree((gb_bytes){twice, packed.size}));
        }
        gb_arena_free(&arena);
    }
}

Test(envelope, no_small_run_request_is_left_to_protobuf_so_its_arrays_are_not_copied)
{
    for (int i = 0; i < 5000; i++) {
        gb_arena arena = {0};
        Pb__Request *request = any_message(&arena, &pb__request__descriptor);
        request->run->definition = gb_wire_bytes((gb_bytes){"last", 4});
        gb_bytes packed = packed_by_protobuf(&arena, request);
        expect(gb_request_unpack(&arena, packed, &request, NULL) == GB_OK);
        expect(request->run->definition.data == (const uint8_t *)packed.data + packed.size - 4);
        gb_arena_free(&arena);
    }
}

Test(envelope, nor_is_a_chunk_of_a_buffer)
{
    for (int i = 0; i < 1000; i++) {
        gb_arena arena = {0};
        method = PB__REQUEST__METHOD_WRITE_BUFFER;
        Pb__Request *request = any_message(&arena, &pb__request__descriptor);
        request->write_buffer->data = gb_wire_bytes((gb_bytes){"last", 4});
        gb_bytes packed = packed_by_protobuf(&arena, request);
        expect(gb_request_unpack(&arena, packed, &request, NULL) == GB_OK);
        expect(request->write_buffer->data.data == (const uint8_t *)packed.data + packed.size - 4);

        method = PB__REQUEST__METHOD_READ_BUFFER;
        Pb__Reply *reply = any_message(&arena, &pb__reply__descriptor);
        reply->error = NULL;
        reply->read_buffer->data = gb_wire_bytes((gb_bytes){"last", 4});
        packed = packed_by_protobuf(&arena, reply);
        expect(gb_reply_unpack(&arena, packed, &reply, NULL) == GB_OK);
        expect(reply->read_buffer->data.data == (const uint8_t *)packed.data + packed.size - 4);
        gb_arena_free(&arena);
    }
}
