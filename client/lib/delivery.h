/* A run's reply into the caller's memory. */
#pragma once

#include "client/lib/client.h"

/* Where one output of one job is to go. */
typedef struct gb_destination {
    size_t job;
    const char *name;
    void *data;
    uint64_t size;
    gb_buffer *mirrored; /* that `data` lies in */
    const char *keep_as; /* in place of `data` */
} gb_destination;

/* Destinations are added in the order of their jobs. */
gb_status gb_expect(gb_call *call, gb_destination destination, gb_error *err);

/* For a call that did not start. */
void gb_expect_nothing(gb_call *call);
