/* Requests and replies, to bytes and back.
 *
 * protobuf-c interprets a table of fields, which for a small job costs more than running it. So the
 * messages that every Run has are coded here by hand. It also copies all that it reads, so the
 * chunks of a buffer are coded here too. The tests hold the two to the same bytes, for every field.
 */
#pragma once

#include "proto/wire.h"

/* The data that ends a WriteBuffer. The functions below leave it out, to spare it a copy. */
gb_bytes gb_request_tail(const Pb__Request *request);

size_t gb_request_size(const Pb__Request *request);
size_t gb_reply_size(const Pb__Reply *reply);

/* `size` is what the function above gave. */
void gb_request_pack(const Pb__Request *request, uint8_t *to, size_t size);
void gb_reply_pack(const Pb__Reply *reply, uint8_t *to, size_t size);

/* What is borrowed has to be copied at once, so it must be little enough for an event loop. */
#define GB_LARGEST_QUICK_MESSAGE (512 * GB_KIB)

/* As gb_wire_unpack. Up to that size, `bytes` fields may point into `packed`. */
gb_status gb_request_unpack(gb_arena *arena, gb_bytes packed, Pb__Request **request, gb_error *err);

/* The same, but only the data of a ReadBuffer may. */
gb_status gb_reply_unpack(gb_arena *arena, gb_bytes packed, Pb__Reply **reply, gb_error *err);

/* A field's number and how its value is written. Up to field 15, it takes one byte. */
#define GB_KEY_VARINT(number) ((number) << 3 | 0)
#define GB_KEY_FIXED(number) ((number) << 3 | 1)
#define GB_KEY_SIZED(number) ((number) << 3 | 2)
