#include "proto/frame.h"

#include <endian.h>

#define LAST_ID UINT32_C(0x80000000)

const gb_framing gb_framing_ipc = {{0, 'S', 'P', 0, 0, 0x30}, {0, 'S', 'P', 0, 0, 0x31}, true};
const gb_framing gb_framing_tcp = {{0, 'S', 'P', 0, 0, 0x30}, {0, 'S', 'P', 0, 0, 0x31}, false};

/* The last byte is the lane's version. A client that meets another one goes through NNG. */
const gb_framing gb_framing_lane = {
    {'g', 'b', 'l', 'a', 'n', 'e', 0, 1}, {'g', 'b', 'l', 'a', 'n', 'e', 0, 1}, false};

gb_frame_state gb_frame_parse(const gb_framing *framing, const uint8_t *data, size_t size,
                              gb_frame *frame)
{
    uint64_t length;
    size_t at = framing->marked + sizeof length;
    if (framing->marked && size && data[0] != 1)
        return GB_FRAME_BROKEN;
    if (size < at)
        return GB_FRAME_INCOMPLETE;
    memcpy(&length, data + framing->marked, sizeof length);
    length = be64toh(length);

    for (size_t route = 4; route <= length && route <= GB_LONGEST_ROUTE; route += 4) {
        if (size < at + route)
            return GB_FRAME_INCOMPLETE;
        if (data[at + route - 4] & 0x80) {
            *frame = (gb_frame){{.size = route}, at + route, length - route};
            memcpy(frame->route.ids, data + at, route);
            return GB_FRAME_PARSED;
        }
    }
    return GB_FRAME_BROKEN;
}

size_t gb_frame_header_size(const gb_framing *framing, const gb_route *route)
{
    return framing->marked + sizeof(uint64_t) + route->size;
}

uint8_t *gb_frame_put_header(const gb_framing *framing, const gb_route *route, uint64_t body_size,
                             uint8_t *to)
{
    uint64_t length = htobe64(route->size + body_size);
    if (framing->marked)
        *to++ = 1;
    to = mempcpy(to, &length, sizeof length);
    return mempcpy(to, route->ids, route->size);
}

gb_route gb_route_of(uint32_t id)
{
    gb_route route = {.size = sizeof id};
    id = htobe32(id | LAST_ID);
    memcpy(route.ids, &id, sizeof id);
    return route;
}

uint32_t gb_route_id(const gb_route *route)
{
    uint32_t id;
    memcpy(&id, route->ids + route->size - sizeof id, sizeof id);
    return be32toh(id) & ~LAST_ID;
}
