#include "proto/stream.h"

#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/expect.h"

/* The socket takes all of the first tails, part of one, and then none. */
Test(stream, a_tail_follows_the_outbox_and_is_free_to_change_afterwards)
{
    enum {
        ROUNDS = 40,
        TAIL = 50000
    };
    int ends[2];
    expect(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    gb_outbox out = {0};
    static uint8_t data[TAIL];
    for (int round = 0; round < ROUNDS; round++) {
        gb_bytes tail = {memset(data, round, TAIL), TAIL};
        expect(gb_outbox_take(&out, &(gb_bytes){"\xff", 1}));
        expect(gb_outbox_send_with(&out, &tail, ends[0]));
        expect_number(tail.size, 0);
        expect(round > 0 || !out.size);
    }
    expect(out.size > TAIL);

    gb_inbox in = {0};
    for (int round = 0; round < ROUNDS; round++) {
        while (!gb_inbox_has(&in, 1 + TAIL))
            expect(gb_outbox_send(&out, ends[0]) && gb_inbox_receive(&in, ends[1]) > 0);
        expect(memcmp(gb_inbox_data(&in), "\xff", 1) == 0);
        expect(memcmp(gb_inbox_data(&in) + 1, memset(data, round, TAIL), TAIL) == 0);
        gb_inbox_consume(&in, 1 + TAIL);
    }
    expect_number(out.size + gb_inbox_size(&in), 0);
    gb_inbox_free(&in);
    gb_outbox_free(&out);
    close(ends[0]);
    close(ends[1]);
}
