/* Requests and replies, to bytes and back.
 *
 * protobuf-c interprets a table of fields, which for a small job costs more than running it. So the
 * messages that every Run has are coded here by hand, and all others are left to protobuf-c. The
 * tests hold the two to the same bytes, for every field of the .proto. */
#pragma once

#include "proto/wire.h"

size_t gb_request_size(const Pb__Request *request);
size_t gb_reply_size(const Pb__Reply *reply);

/* `size` is what the function above gave. */
void gb_request_pack(const Pb__Request *request, uint8_t *to, size_t size);
void gb_reply_pack(const Pb__Reply *reply, uint8_t *to, size_t size);

/* Above this, a message's time goes to its arrays, and its memory needs gb_wire_unpack's budget. */
#define GB_LARGEST_QUICK_MESSAGE (128 * GB_KIB)

/* As gb_wire_unpack. The `bytes` fields of a Run of up to that size may point into `packed`. */
gb_status gb_request_unpack(gb_arena *arena, gb_bytes packed, Pb__Request **request, gb_error *err);

/* As gb_wire_unpack. */
gb_status gb_reply_unpack(gb_arena *arena, gb_bytes packed, Pb__Reply **reply, gb_error *err);

/* A field's first byte: its number, up to 15, and how its value is written. */
#define GB_KEY_VARINT(number) ((number) << 3 | 0)
#define GB_KEY_FIXED(number) ((number) << 3 | 1)
#define GB_KEY_SIZED(number) ((number) << 3 | 2)
