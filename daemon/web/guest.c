#include "daemon/web/guest.h"

#include <stdlib.h>
#include <strings.h>

typedef struct seat {
    gb_list link;
    gbd_session session;
} seat;

static gb_status add_seat(gbd_guest *guest, const gbd_identity *identity, gbd_session **session,
                          gb_error *err)
{
    gbd_client *client;
    seat *added = malloc(sizeof *added);
    gb_status status = added ? gbd_client_open(identity->principal, identity->role, &client, err)
                             : gb_out_of_memory(err);
    if (status != GB_OK) {
        free(added);
        return status;
    }
    gbd_session_init(*session = &added->session, client);
    gb_list_append(&guest->seats, &added->link);
    return GB_OK;
}

gb_status gbd_guest_open(gbd_guest *guest, gbd_arrival arrival, gb_error *err)
{
    gbd_identity identity = gbd_arrival_presume(arrival);
    *guest = (gbd_guest){.arrival = arrival, .is_known = identity.role != GBD_ROLE_NONE};
    gb_list_init(&guest->seats);
    return add_seat(guest, &identity, &(gbd_session *){NULL}, err);
}

gbd_session *gbd_guest_lobby(gbd_guest *guest)
{
    return &GB_OWNER(guest->seats.next, seat, link)->session;
}

gb_status gbd_guest_session(gbd_guest *guest, gb_bytes authorization, gbd_session **session,
                            gb_error *err)
{
    char scheme[sizeof "Bearer"];
    bool is_bearer = gb_bytes_take(&authorization, scheme, sizeof scheme) &&
                     strncasecmp(scheme, "Bearer ", sizeof scheme) == 0;
    gbd_identity identity;
    GB_TRY(gbd_arrival_identify(guest->arrival, is_bearer ? authorization : (gb_bytes){0},
                                &identity, err));
    guest->is_known = true;
    gb_list_each (each, &guest->seats, seat, link) {
        const gbd_client *client = each->session.client;
        *session = &each->session;
        if (client->role == identity.role &&
            strcmp(client->principal->name, identity.principal) == 0)
            return GB_OK;
    }
    return add_seat(guest, &identity, session, err);
}

void gbd_guest_close(gbd_guest *guest)
{
    gb_list_each (each, &guest->seats, seat, link) {
        gbd_session_close(&each->session);
        free(each);
    }
}
