/* Arrays that outlive a job, and the order in which jobs and transfers get at them.
 *
 * Uses of one buffer are granted in the order that they were asked for: any number of readers
 * together, or one writer. Whoever needs several asks for all in one turn of the loop, so no two
 * can wait for each other. */
#pragma once

#include "base/text.h"
#include "daemon/sched/actor.h"

typedef enum gbd_buffer_kind {
    GBD_RESIDENT,
    GBD_SHARED, /* its client can change it at any time, so no device keeps a copy */
    GBD_PUBLISHED,
} gbd_buffer_kind;

typedef struct gbd_buffer {
    unsigned references;
    uint64_t id;
    gbd_buffer_kind kind;
    gbd_span host;
    gbd_principal *principal;
    gbd_client *client; /* that it is charged to, until it has a name */

    char name[GB_LONGEST_ID + 1];
    gb_list named;
    gb_type type; /* or none */
    size_t rank;
    uint64_t shape[GB_MAX_RANK];

    bool sealed; /* it has carried a job's input by value, and never changes again */
    bool lost;
    uint64_t rewritten; /* how much of a lost buffer, from its start, has been written anew */

    unsigned users;   /* accesses that are granted */
    unsigned writers; /* accesses that write, granted or waiting */
    bool has_writer;  /* among the users */
    gb_list waiting;  /* gbd_access */

    /* See residency.h. */
    uint64_t allocated_on, valid_on; /* sets of device indices */
    gbd_kernel *writer;              /* set while the host's copy is stale */
    gb_list resident;
    struct gbd_job *fetch;
    gb_list awaiting_host; /* gbd_host_wait */
} gbd_buffer;

/* Takes the span's reference, even if it fails. */
gb_status gbd_buffer_new(gbd_client *client, gbd_buffer_kind kind, gbd_span host,
                         gbd_buffer **buffer, gb_error *err);

/* Whether the client's quotas have room for another buffer. */
gb_status gbd_buffer_check_quota(const gbd_client *client, uint64_t size, gb_error *err);

gbd_buffer *gbd_buffer_retain(gbd_buffer *buffer);
void gbd_buffer_release(gbd_buffer *buffer); /* accepts NULL */

/* Moves the charge from the connection to a principal. */
void gbd_buffer_hand_over(gbd_buffer *buffer, gbd_principal *principal);

/* DATA_LOSS if the buffer is lost. */
gb_status gbd_buffer_check(const gbd_buffer *buffer, gb_error *err);

gb_status gbd_buffer_check_writable(const gbd_buffer *buffer, gb_error *err);

/* A wait for the host's copy to be current. Its task is in the buffer's list, and then deferred;
 * gbd_undefer cancels it in either. */
typedef struct gbd_host_wait {
    gbd_task task;
    void (*ready)(struct gbd_host_wait *wait);
} gbd_host_wait;

typedef struct gbd_hold gbd_hold;

typedef struct gbd_access {
    gbd_buffer *buffer;
    bool writes;
    gbd_hold *hold;
    gb_list link; /* while it waits */
    struct gbd_access *next;
} gbd_access;

/* The accesses of one job or transfer. All zeros has none. */
struct gbd_hold {
    gbd_access *accesses;
    unsigned blocked;
    void (*granted)(gbd_hold *hold);
    gbd_task task;
};

void gbd_hold_add(gbd_hold *hold, gbd_access *access);

/* Adds an access that reads and is granted at once, beside one that is granted already. */
void gbd_hold_join(gbd_hold *hold, gbd_access *access);

/* True if all its accesses are granted. If not, calls `granted` from the loop once they are. */
bool gbd_hold_await(gbd_hold *hold, void (*granted)(gbd_hold *hold));

/* Gives up its accesses, granted or not. The buffers must still be there. */
void gbd_hold_release(gbd_hold *hold);
