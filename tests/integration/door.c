#include <fcntl.h>
#include <nng/nng.h>
#include <nng/protocol/reqrep0/req.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "tests/integration/integration.h"
#include "tests/support/raw.h"

SUITE(door);

static gb_status status_of(const Pb__Reply *reply)
{
    if (!reply)
        die("the daemon closed the connection");
    GB_TRY(gb_error_from_wire(reply->error, &err));
    return gb_error_from_wire(reply->run->results[0]->error, &err);
}

static gb_status call(int fd, gb_bytes body)
{
    uint32_t id;
    raw_send(fd, raw_frame(7, body));
    return status_of(raw_reply(fd, &id));
}

static bool is_closed(int fd)
{
    char byte;
    while (recv(fd, &byte, 1, 0) > 0)
        continue;
    return close(fd) == 0;
}

Test(door, a_stock_client_calls_it_as_the_docs_say)
{
    daemon_start(CPU_ONLY);
    shell_result ran = shell("ln -s %s . && sed -n '/^```sh$/,/^```$/{/```/!p}' %s | sh -e",
                             source("proto/gpubridge.proto"), source("docs/protocol.md"));
    expect_text(ran.err, "");
    expect_within(ran.out, "data: \"\\000\\000\\300@\""); /* 6 */
}

Test(door, a_resend_does_not_run_the_job_again)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    nng_socket requester;
    nng_msg *reply;
    gb_bytes request = packed_run("k", TALLY, 1, 300);
    expect(nng_req0_open(&requester) == 0);
    nng_socket_set_ms(requester, NNG_OPT_REQ_RESENDTIME, 10);
    expect(nng_dial(requester, daemon_.url, NULL, 0) == 0);
    expect(nng_send(requester, gb_unconst(request.data), request.size, 0) == 0);
    expect(nng_recvmsg(requester, &reply, 0) == 0);
    eventually(status_now()->jobs->active == 0);
    expect_text(read_file("tally"), "x");
    nng_msg_free(reply);
    nng_close(requester);
}

Test(door, the_listener_survives_a_thousand_probes)
{
    daemon_start(CPU_ONLY);
    expect_number(status_now()->connections, 1);
    size_t descriptors = process_descriptors(daemon_.pid);
    for (int i = 0; i < 1000; i++)
        close(raw_connect());
    eventually(status_now()->connections == 1 && process_descriptors(daemon_.pid) <= descriptors);
    expect_serving();
}

Test(door, bytes_that_are_no_request_get_an_error_and_the_connection_goes_on)
{
    daemon_start(CPU_ONLY "--set limits.message=1MiB");
    int fd = raw_connect_and_greet();
    expect_error(call(fd, (gb_bytes){"\xff\xff hello", 8}), GB_INVALID_ARGUMENT,
                 "not a Request message");
    expect_error(call(fd, (gb_bytes){"", 0}), GB_INVALID_ARGUMENT, "calls no method");
    expect_error(call(fd, (gb_bytes){"\xfa\x07\x00", 3}), GB_UNIMPLEMENTED,
                 "no method that this daemon has");
    expect_error(call(fd, packed_run("vector-sum", 1, 500000, 0)), GB_RESOURCE_EXHAUSTED,
                 "over the limit of 1 MiB");
    expect(!err.retryable);
    expect_ok(call(fd, packed_run("vector-sum", 1, 200000, 0)));
    raw_send(fd, (gb_bytes){(char[64]){0}, 64});
    expect(is_closed(fd));
    expect_serving();
}

Test(door, a_request_may_arrive_a_byte_at_a_time)
{
    daemon_start(CPU_ONLY);
    int fd = raw_connect_and_greet();
    gb_bytes frame = raw_frame(9, packed_run("vector-sum", 1, 3, 0));
    for (size_t i = 0; i < frame.size; i++, sleep_ms(1))
        raw_send(fd, (gb_bytes){(const char *)frame.data + i, 1});
    uint32_t id;
    expect_ok(status_of(raw_reply(fd, &id)));
    expect_number(id, 9);
}

Test(door, a_late_reader_gets_every_reply_once)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "batch=n");
    int fd = raw_connect_and_greet();
    bool seen[600] = {0};
    for (uint32_t id = 0; id < GB_COUNT(seen); id++)
        raw_send(fd, raw_frame(id, packed_run("k", (float)id, 8192, 0)));
    eventually(status_now()->jobs->succeeded == GB_COUNT(seen));
    for (size_t i = 0; i < GB_COUNT(seen); i++) {
        uint32_t id;
        const Pb__Reply *reply = raw_reply(fd, &id);
        expect_ok(status_of(reply));
        expect(!seen[id]);
        seen[id] = true;
        expect_number(((float *)reply->run->results[0]->outputs[0]->data.data)[8191], 2 * id + 1);
    }
}

Test(door, a_client_that_never_reads_is_no_longer_read)
{
    daemon_start(CPU_ONLY "--set limits.unread_replies=1MiB --set limits.connection_memory=16MiB");
    add("k", NATIVE, "");
    int fd = raw_connect_and_greet();
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval));
    gb_bytes request = packed_run("k", 1, 16384, 0);
    uint32_t sent = 0;
    for (gb_bytes frame; sent < 2000; sent++) {
        frame = raw_frame(sent, request);
        if (send(fd, frame.data, frame.size, MSG_NOSIGNAL) != (ssize_t)frame.size)
            break;
    }
    expect(sent < 2000);
    expect(status_now()->memory_bytes < 20 * GB_MIB);
    expect_serving();
    close(fd);
    eventually(status_now()->memory_bytes == 0);
}

Test(door, a_client_that_stalls_in_mid_message_is_dropped)
{
    daemon_start(CPU_ONLY "--set limits.stall=200ms");
    int silent = raw_connect();
    int idle = raw_connect_and_greet();
    int stalled = raw_connect_and_greet();
    raw_send(stalled, (gb_bytes){raw_frame(1, packed_run("vector-sum", 1, 1000000, 0)).data, 100});
    expect_serving();
    expect(is_closed(stalled) && is_closed(silent));
    expect_ok(call(idle, packed_run("vector-sum", 1, 1, 0)));
    eventually(status_now()->memory_bytes == 0);
}

Test(door, connections_past_the_limit_are_refused)
{
    daemon_start(CPU_ONLY "--set limits.connections=2");
    gb_client *second = connect_again();
    gb_client *third;
    expect_error(gb_connect(NULL, &third, &err), GB_UNAVAILABLE, "limit of connections");
    gb_disconnect(second);
    eventually(status_now()->connections == 1);
    expect_serving();
}

Test(door, loopback_and_a_capped_socket_get_the_run_role)
{
    daemon_start(CPU_ONLY "--listen tcp://127.0.0.1:0 --listen 'ipc://capped?role=run'");
    add("k", NATIVE, "");
    eventually(access("capped", F_OK) == 0);
    const char *urls[] = {text("tcp://127.0.0.1:%d", daemon_port("tcp")), "ipc://capped"};
    for (size_t i = 0; i < GB_COUNT(urls); i++) {
        expect_text(shell("gbctl --url %s run k x=4", urls[i]).out, "9\n");
        expect_within(shell("gbctl --url %s kernel remove k", urls[i]).err, "PERMISSION_DENIED");
        expect_within(
            shell("gbctl --url %s kernel add %s", urls[i], built("examples/normalize.kernel")).err,
            "it takes admin to add a kernel");
    }
}

Test(door, another_user_has_the_run_role_if_the_socket_lets_it_in)
{
    if (geteuid() != 0)
        cr_skip_test("only root can be another user");
    const char *as_nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups ./gbctl";
    expect_number(shell("chmod 755 . && cp %s .", built("gbctl")).exit, 0);
    daemon_start(CPU_ONLY);
    expect_within(shell("%s status", as_nobody).err, "Permission denied");
    daemon_stop(SIGTERM);
    daemon_start(CPU_ONLY "--set access.socket_mode=0666");
    expect_within(shell("%s status", as_nobody).out, "uid:65534, with the run role");
    expect_within(shell("%s --no-lane status", as_nobody).out, "uid:65534, with the run role");
    daemon_stop(SIGTERM);
    daemon_start(CPU_ONLY "--set access.socket_mode=0666 --set access.admin_group=nogroup");
    expect_within(shell("%s status", as_nobody).out, "with the admin role");
}
