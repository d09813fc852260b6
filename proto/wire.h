/* Protobuf messages that live in an arena. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"
#include "gpubridge.pb-c.h"

/* Every daemon takes a message of this size. */
#define GB_SMALLEST_MESSAGE_LIMIT (4 * GB_KIB)

/* A message with nothing set, or NULL when out of memory. */
void *gb_wire_new(gb_arena *arena, const ProtobufCMessageDescriptor *type);

/* The value of a repeated field: `count` pointers, each to such a message. */
void *gb_wire_new_list(gb_arena *arena, const ProtobufCMessageDescriptor *type, size_t count);

/* Decodes bytes that nobody has checked, within a budget that follows their size. */
gb_status gb_wire_unpack(gb_arena *arena, const ProtobufCMessageDescriptor *type, const void *data,
                         size_t size, void *message_out, gb_error *err);

/* Encodes into the arena. NULL when out of memory. */
void *gb_wire_pack(gb_arena *arena, const ProtobufCMessage *message, size_t *size);

static inline ProtobufCBinaryData gb_wire_bytes(gb_bytes bytes)
{
    return (ProtobufCBinaryData){bytes.size, gb_unconst(bytes.data)};
}

/* Accepts NULL, which stands for success. */
gb_status gb_error_from_wire(const Pb__Error *wire, gb_error *err);

/* A copy in the arena; `log` may be NULL. If memory runs out, it is an error that says so. */
Pb__Error *gb_error_to_wire(gb_arena *arena, const gb_error *err, const char *log);
