/* The server's side of TLS, over any link. NNG's own offers no ALPN, which gRPC clients insist on.
 */
#pragma once

#include "daemon/loop/link.h"

typedef struct gbd_tls gbd_tls;

typedef struct gbd_tls_files {
    const char *certificate, *key;
    const char *client_ca; /* if set, each client must show a certificate that it signed */
} gbd_tls_files;

/* Blocks. Any thread. */
gb_status gbd_tls_load(const gbd_tls_files *files, gbd_tls **tls, gb_error *err);

/* Links that use it keep it. Accepts NULL. */
void gbd_tls_release(gbd_tls *tls);

typedef enum gbd_alpn {
    GBD_ALPN_NONE,
    GBD_ALPN_HTTP1,
    GBD_ALPN_HTTP2,
    GBD_ALPNS,
} gbd_alpn;

/* Takes the link, which may be NULL, even when it returns NULL. */
gbd_link *gbd_tls_link_open(gbd_link *inner, gbd_tls *tls, gbd_alpn alpn);
