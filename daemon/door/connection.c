#include "daemon/door/connection.h"

#include "daemon/log.h"

static gb_list all = {&all, &all};

void gbd_connection_enlist(gbd_connection *connection, const gbd_connection_kind *kind)
{
    connection->kind = kind;
    gb_list_append(&all, &connection->link);
}

void gbd_connection_refused(const gb_error *why)
{
    static uint64_t next_complaint;
    if (gb_now() >= next_complaint) {
        gbd_log(GBD_WARNING, "refusing a connection: %s", why->message);
        next_complaint = gb_now() + GB_SECOND;
    }
}

void gbd_connections_drain(void)
{
    gb_list_each (each, &all, gbd_connection, link)
        if (each->kind->drain)
            each->kind->drain(each);
}

bool gbd_connections_are_quiet(void)
{
    bool quiet = true;
    gb_list_each (each, &all, gbd_connection, link)
        quiet &= each->kind->is_quiet(each);
    return quiet;
}

void gbd_connections_abandon(const gb_error *why)
{
    gb_list_each (each, &all, gbd_connection, link)
        each->kind->abandon(each, why);
}

bool gbd_connections_close(void)
{
    gb_list_each (each, &all, gbd_connection, link)
        each->kind->close(each);
    return gb_list_empty(&all);
}
