/* protobuf-c as the judge of the hand-written codec. */
#pragma once

#include "proto/envelope.h"

static inline gb_bytes packed_by_protobuf(gb_arena *arena, const void *message)
{
    gb_bytes packed = {0};
    if (message)
        packed.data = gb_wire_pack(arena, message, &packed.size);
    return packed;
}

static inline bool same_bytes(gb_bytes a, gb_bytes b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

/* Whether both refuse these bytes or find the same message, as a request and as a reply. */
static inline bool decoders_agree(gb_bytes bytes)
{
    gb_arena arena = {0};
    Pb__Request *requests[2];
    Pb__Reply *replies[2];
    bool agree =
        gb_request_unpack(&arena, bytes, requests, NULL) ==
            gb_wire_unpack(&arena, &pb__request__descriptor, bytes.data, bytes.size, requests + 1,
                           NULL) &&
        gb_reply_unpack(&arena, bytes, replies, NULL) ==
            gb_wire_unpack(&arena, &pb__reply__descriptor, bytes.data, bytes.size, replies + 1,
                           NULL) &&
        same_bytes(packed_by_protobuf(&arena, requests[0]),
                   packed_by_protobuf(&arena, requests[1])) &&
        same_bytes(packed_by_protobuf(&arena, replies[0]), packed_by_protobuf(&arena, replies[1]));
    gb_arena_free(&arena);
    return agree;
}
