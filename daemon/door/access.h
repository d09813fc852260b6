/* The secrets that the configuration names: tokens, and the key for TLS. */
#pragma once

#include "base/vec.h"
#include "daemon/loop/tls.h"
#include "daemon/sched/tenant.h"

enum {
    GBD_LONGEST_TOKEN = 256
};

typedef struct gbd_identity {
    char principal[64];
    gbd_role role;
} gbd_identity;

/* All zeros has neither. */
typedef struct gbd_access_rules {
    bool has_tokens; /* even if the file lists none */
    gb_vec tokens;
    gbd_tls *tls;
} gbd_access_rules;

/* Blocks. No message shows a secret. Free the rules even if this fails. */
gb_status gbd_access_load(const gbd_config *config, gbd_access_rules *rules, gb_error *err);
void gbd_access_free(gbd_access_rules *rules);

/* Takes the rules, and puts them in force for every call from now on. */
void gbd_access_adopt(gbd_access_rules *rules);

gbd_tls *gbd_access_tls(void);

/* Who a client on the network is, by the token that it shows, if any. UNAUTHENTICATED for nobody.
 */
gb_status gbd_access_identify(bool on_loopback, gb_bytes token, gbd_identity *identity,
                              gb_error *err);
