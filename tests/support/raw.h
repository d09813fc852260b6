/* A client that speaks the frames by hand, and so can misbehave. */
#pragma once

#include "proto/frame.h"
#include "tests/support/harness.h"

/* To the test's own daemon, at the NNG socket or with $GB_TRANSPORT=lane at the lane. */
int raw_connect(void);
int raw_connect_and_greet(void);
const gb_framing *raw_framing(void);

gb_bytes raw_frame(uint32_t id, gb_bytes body);
void raw_send(int fd, gb_bytes bytes);

/* The next reply, in the harness's arena; NULL once the daemon has closed the connection. */
const Pb__Reply *raw_reply(int fd, uint32_t *id);

/* A packed request that runs one job with the argument x, `count` times `value`. */
gb_bytes packed_run(const char *kernel, float value, size_t count, int sleep_ms);
