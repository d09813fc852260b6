/* Every client's connection, whatever it speaks, for shutting down. */
#pragma once

#include "base/error.h"
#include "base/list.h"

typedef struct gbd_connection gbd_connection;

typedef struct gbd_connection_kind {
    void (*drain)(gbd_connection *connection); /* tells the client to go elsewhere; may be NULL */
    bool (*is_quiet)(gbd_connection *connection);
    void (*abandon)(gbd_connection *connection, const gb_error *why);
    void (*close)(gbd_connection *connection); /* it leaves the list later, from the loop */
} gbd_connection_kind;

struct gbd_connection {
    gb_list link;
    const gbd_connection_kind *kind;
};

void gbd_connection_enlist(gbd_connection *connection, const gbd_connection_kind *kind);

/* Logs why one could not be opened, at most once a second. */
void gbd_connection_refused(const gb_error *why);

void gbd_connections_drain(void);

/* Whether every call has been answered and every reply written. */
bool gbd_connections_are_quiet(void);

/* Has every call that is under way answered with this error. */
void gbd_connections_abandon(const gb_error *why);

/* Closes them all, and says whether they are gone. */
bool gbd_connections_close(void);
