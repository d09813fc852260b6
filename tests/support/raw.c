#include "tests/support/raw.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "client/lib/client.h"
#include "proto/address.h"

const gb_framing *raw_framing(void)
{
    const char *transport = getenv("GB_TRANSPORT");
    return transport && strcmp(transport, "lane") == 0 ? &gb_framing_lane : &gb_framing_ipc;
}

int raw_connect(void)
{
    gb_address address;
    must(gb_address_parse(daemon_.url, &address, &err));
    struct sockaddr_un name =
        gb_address_socket(&address, raw_framing() == &gb_framing_lane ? GB_LANE_SUFFIX : "");
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&name, sizeof name) != 0)
        die("cannot connect to %s", name.sun_path);
    return fd;
}

static bool receive(int fd, void *to, size_t size)
{
    return !size || recv(fd, to, size, MSG_WAITALL) == (ssize_t)size;
}

int raw_connect_and_greet(void)
{
    int fd = raw_connect();
    uint8_t greeting[GB_GREETING_SIZE];
    raw_send(fd, (gb_bytes){raw_framing()->client_greeting, sizeof greeting});
    if (!receive(fd, greeting, sizeof greeting) ||
        memcmp(greeting, raw_framing()->daemon_greeting, sizeof greeting) != 0)
        die("the daemon did not greet");
    return fd;
}

gb_bytes raw_frame(uint32_t id, gb_bytes body)
{
    gb_route route = gb_route_of(id);
    size_t size = gb_frame_header_size(raw_framing(), &route) + body.size;
    uint8_t *frame = gb_arena_alloc(harness_arena(), size);
    memcpy(gb_frame_put_header(raw_framing(), &route, body.size, frame), body.data, body.size);
    return (gb_bytes){frame, size};
}

void raw_send(int fd, gb_bytes bytes)
{
    if (send(fd, bytes.data, bytes.size, MSG_NOSIGNAL) != (ssize_t)bytes.size)
        die("cannot send to the daemon");
}

const Pb__Reply *raw_reply(int fd, uint32_t *id)
{
    uint8_t header[16];
    gb_route route = gb_route_of(0);
    size_t size = gb_frame_header_size(raw_framing(), &route);
    gb_frame frame;
    if (!receive(fd, header, size))
        return NULL;
    if (gb_frame_parse(raw_framing(), header, size, &frame) != GB_FRAME_PARSED)
        die("the daemon sent a broken frame");
    void *body = gb_arena_alloc(harness_arena(), frame.body_size);
    Pb__Reply *reply;
    if (!receive(fd, body, frame.body_size))
        die("the daemon sent half a reply");
    must(gb_wire_unpack(harness_arena(), &pb__reply__descriptor, body, frame.body_size, &reply,
                        &err));
    *id = gb_route_id(&frame.route);
    return reply;
}

gb_bytes packed_run(const char *kernel, float value, size_t count, int sleep_ms)
{
    float *data = gb_arena_zeroed(harness_arena(), count, sizeof *data);
    for (size_t i = 0; i < count; i++)
        data[i] = value;
    Pb__Argument **args = gb_wire_new_list(harness_arena(), &pb__argument__descriptor, 2);
    args[0]->name = text("x");
    args[0]->type = PB__TYPE__F32;
    args[0]->n_shape = 1;
    args[0]->shape = &(uint64_t){count};
    args[0]->value_case = PB__ARGUMENT__VALUE_DATA;
    args[0]->data = (ProtobufCBinaryData){count * sizeof *data, (uint8_t *)data};
    args[1]->name = text("sleep_ms");
    args[1]->value_case = PB__ARGUMENT__VALUE_INTEGER;
    args[1]->integer = sleep_ms;

    Pb__RunRequest run = PB__RUN_REQUEST__INIT;
    run.kernel = gb_unconst(kernel);
    run.n_jobs = 1;
    run.jobs = gb_wire_new_list(harness_arena(), &pb__job__descriptor, 1);
    run.jobs[0]->args = args;
    run.jobs[0]->n_args = sleep_ms ? 2 : 1;
    gb_bytes packed;
    packed.data = gb_wire_pack(harness_arena(), &GB_REQUEST(RUN, run, &run).base, &packed.size);
    return packed;
}
