/* Messages on a byte stream, framed as NNG's request and reply sockets frame them.
 *
 * Each side first sends an eight-byte greeting. A frame is then a byte 01 (over ipc:// only), a
 * big-endian 64-bit length, and that many bytes: a route and a body. The route is one to eight
 * 32-bit ids, of which only the last has its top bit set; a reply repeats it. */
#pragma once

#include "base/base.h"

enum {
    GB_GREETING_SIZE = 8,
    GB_LONGEST_ROUTE = 8 * 4,
};

typedef struct gb_framing {
    uint8_t client_greeting[GB_GREETING_SIZE];
    uint8_t daemon_greeting[GB_GREETING_SIZE];
    bool marked; /* each frame starts with the byte 01 */
} gb_framing;

extern const gb_framing gb_framing_ipc, gb_framing_tcp, gb_framing_lane;

typedef struct gb_route {
    size_t size;
    uint8_t ids[GB_LONGEST_ROUTE];
} gb_route;

typedef struct gb_frame {
    gb_route route;
    size_t header_size; /* of all that comes before the body */
    uint64_t body_size;
} gb_frame;

typedef enum gb_frame_state {
    GB_FRAME_INCOMPLETE,
    GB_FRAME_PARSED,
    GB_FRAME_BROKEN,
} gb_frame_state;

/* Reads the header at the start of `data`. The body need not be there yet. */
gb_frame_state gb_frame_parse(const gb_framing *framing, const uint8_t *data, size_t size,
                              gb_frame *frame);

size_t gb_frame_header_size(const gb_framing *framing, const gb_route *route);

/* Writes a header and returns where the body goes. */
uint8_t *gb_frame_put_header(const gb_framing *framing, const gb_route *route, uint64_t body_size,
                             uint8_t *to);

/* The route of a request that passed no proxy, and back. An id has 31 bits. */
gb_route gb_route_of(uint32_t id);
uint32_t gb_route_id(const gb_route *route);
