/* The handshake's arithmetic takes milliseconds, so it runs on another thread. That thread has the
 * session and the two boxes of cipher text to itself, and a link that is closed meanwhile lingers.
 *
 * Plain text stays in the outbox until its cipher text has left, so that an empty outbox means what
 * it does on any link. */
#include "daemon/loop/tls.h"

#include <mbedtls/error.h>
#include <mbedtls/ssl.h>
#include <mbedtls/version.h>
#include <stdlib.h>

#include "base/vec.h"
#include "daemon/log.h"

#define ENCRYPTED_AT_ONCE (256 * GB_KIB)

struct gbd_tls {
    unsigned references;
    mbedtls_x509_crt chain, authorities;
    mbedtls_pk_context key;
    mbedtls_ssl_config configs[GBD_ALPNS];
};

typedef struct tls_link {
    gbd_link base;
    gbd_link *inner;
    gbd_tls *tls;
    mbedtls_ssl_context session;
    gb_vec received;
    size_t received_taken;
    gb_outbox to_send;
    size_t on_its_way; /* of the outbox */
    int handshake;     /* 0 once it has succeeded */
    bool wants_read, busy, closed;
    gbd_chore chore;
    gbd_task turn;
} tls_link;

static int get_random(void *unused, unsigned char *to, size_t size)
{
    (void)unused;
    arc4random_buf(to, size);
    return 0;
}

static gb_status check(int failure, const char *path, gb_error *err)
{
    char reason[200];
    if (!failure)
        return GB_OK;
    mbedtls_strerror(failure, reason, sizeof reason);
    return gb_fail(err, GB_INVALID_ARGUMENT, "cannot use %s for TLS: %s", path,
                   failure < 0 ? reason : "it has a certificate that cannot be read");
}

#if MBEDTLS_VERSION_MAJOR >= 3
#define AND_RANDOM , get_random, NULL
#else
#define AND_RANDOM
#endif

static gb_status load(const gbd_tls_files *files, gbd_tls *tls, gb_error *err)
{
    static const char *PROTOCOLS[GBD_ALPNS][2] = {{NULL}, {"http/1.1"}, {"h2"}};
    GB_TRY(check(mbedtls_x509_crt_parse_file(&tls->chain, files->certificate), files->certificate,
                 err));
    GB_TRY(
        check(mbedtls_pk_parse_keyfile(&tls->key, files->key, NULL AND_RANDOM), files->key, err));
    if (mbedtls_pk_check_pair(&tls->chain.pk, &tls->key AND_RANDOM) != 0)
        return gb_fail(err, GB_INVALID_ARGUMENT, "%s is not the key of %s", files->key,
                       files->certificate);
    if (files->client_ca)
        GB_TRY(check(mbedtls_x509_crt_parse_file(&tls->authorities, files->client_ca),
                     files->client_ca, err));
    for (size_t i = 0; i < GBD_ALPNS; i++) {
        mbedtls_ssl_config *config = &tls->configs[i];
        if (mbedtls_ssl_config_defaults(config, MBEDTLS_SSL_IS_SERVER, MBEDTLS_SSL_TRANSPORT_STREAM,
                                        MBEDTLS_SSL_PRESET_DEFAULT) ||
            mbedtls_ssl_conf_own_cert(config, &tls->chain, &tls->key) ||
            (i && mbedtls_ssl_conf_alpn_protocols(config, PROTOCOLS[i])))
            return gb_out_of_memory(err);
        mbedtls_ssl_conf_rng(config, get_random, NULL);
        mbedtls_ssl_conf_min_version(config, MBEDTLS_SSL_MAJOR_VERSION_3,
                                     MBEDTLS_SSL_MINOR_VERSION_3);
        mbedtls_ssl_conf_ca_chain(config, files->client_ca ? &tls->authorities : NULL, NULL);
        mbedtls_ssl_conf_authmode(config, files->client_ca ? MBEDTLS_SSL_VERIFY_REQUIRED
                                                           : MBEDTLS_SSL_VERIFY_NONE);
    }
    return GB_OK;
}

gb_status gbd_tls_load(const gbd_tls_files *files, gbd_tls **out, gb_error *err)
{
    gbd_tls *tls = calloc(1, sizeof *tls);
    if (!tls)
        return gb_out_of_memory(err);
    tls->references = 1;
    mbedtls_x509_crt_init(&tls->chain);
    mbedtls_x509_crt_init(&tls->authorities);
    mbedtls_pk_init(&tls->key);
    for (size_t i = 0; i < GBD_ALPNS; i++)
        mbedtls_ssl_config_init(&tls->configs[i]);
    gb_status status = load(files, tls, err);
    if (status == GB_OK)
        *out = tls;
    else
        gbd_tls_release(tls);
    return status;
}

void gbd_tls_release(gbd_tls *tls)
{
    if (!tls || --tls->references)
        return;
    for (size_t i = 0; i < GBD_ALPNS; i++)
        mbedtls_ssl_config_free(&tls->configs[i]);
    mbedtls_x509_crt_free(&tls->chain);
    mbedtls_x509_crt_free(&tls->authorities);
    mbedtls_pk_free(&tls->key);
    free(tls);
}

static int give_cipher_text(void *context, unsigned char *to, size_t size)
{
    tls_link *self = context;
    size = GB_MIN(size, self->received.size - self->received_taken);
    if (!size)
        return MBEDTLS_ERR_SSL_WANT_READ;
    memcpy(to, (char *)self->received.data + self->received_taken, size);
    if ((self->received_taken += size) == self->received.size)
        self->received.size = self->received_taken = 0;
    return (int)size;
}

static int take_cipher_text(void *context, const unsigned char *from, size_t size)
{
    uint8_t *room = gb_outbox_reserve(&((tls_link *)context)->to_send, size);
    if (!room)
        return MBEDTLS_ERR_SSL_ALLOC_FAILED;
    memcpy(room, from, size);
    return (int)size;
}

static void send_cipher_text(tls_link *self)
{
    if (!self->to_send.size)
        return;
    gb_outbox_move(&self->inner->out, &self->to_send);
    gbd_link_flush(self->inner);
}

static bool encrypt_more(tls_link *self)
{
    struct iovec parts[16];
    size_t count = gb_outbox_peek(&self->base.out, parts, GB_COUNT(parts));
    for (size_t i = 0; i < count; i++) {
        for (size_t done = 0; done < parts[i].iov_len && self->on_its_way < ENCRYPTED_AT_ONCE;) {
            int written = mbedtls_ssl_write(&self->session, (uint8_t *)parts[i].iov_base + done,
                                            parts[i].iov_len - done);
            if (written <= 0)
                return false;
            done += (size_t)written;
            self->on_its_way += (size_t)written;
        }
    }
    send_cipher_text(self);
    return true;
}

/* How many bytes it has added to the inbox, or -1 if the session is over. */
static ssize_t decrypt(tls_link *self)
{
    struct iovec room = gb_inbox_room(&self->base.in);
    size_t got = 0;
    int read = 0;
    while (got < room.iov_len &&
           (read = mbedtls_ssl_read(&self->session, (uint8_t *)room.iov_base + got,
                                    room.iov_len - got)) > 0)
        got += (size_t)read;
    self->base.in.end += got;
    send_cipher_text(self);
    return got || read == MBEDTLS_ERR_SSL_WANT_READ ? (ssize_t)got : -1;
}

/* Each turn ends with at most one event, whose handler may close the link. */
static void take_turn(gbd_task *task)
{
    tls_link *self = GB_OWNER(task, tls_link, turn);
    gbd_link *link = &self->base;
    if (self->busy || self->handshake == MBEDTLS_ERR_SSL_WANT_READ)
        return;
    ssize_t got = 0;
    if (self->on_its_way && !self->inner->out.size) {
        gb_outbox_consume(&link->out, self->on_its_way);
        self->on_its_way = 0;
        gbd_defer(task, take_turn);
        if (link->events->written)
            link->events->written(link->owner);
    } else if (self->handshake || (!self->on_its_way && !encrypt_more(self)) ||
               (self->wants_read && (got = decrypt(self)) < 0)) {
        link->events->lost(link->owner);
    } else if (got) {
        self->wants_read = false;
        link->events->read(link->owner);
    } else if (self->wants_read) {
        gbd_link_read(self->inner);
    }
}

static void destroy(tls_link *self)
{
    mbedtls_ssl_free(&self->session);
    gbd_tls_release(self->tls);
    gb_vec_free(&self->received);
    gb_outbox_free(&self->to_send);
    gb_inbox_free(&self->base.in);
    gb_outbox_free(&self->base.out);
    free(self);
}

static void shake_hands(gbd_chore *chore)
{
    tls_link *self = GB_OWNER(chore, tls_link, chore);
    self->handshake = mbedtls_ssl_handshake(&self->session);
}

static void on_shaken(gbd_chore *chore)
{
    tls_link *self = GB_OWNER(chore, tls_link, chore);
    self->busy = false;
    if (self->closed) {
        destroy(self);
        return;
    }
    send_cipher_text(self);
    if (self->handshake == MBEDTLS_ERR_SSL_WANT_READ) {
        gbd_link_read(self->inner);
    } else if (self->handshake) {
        char reason[200];
        mbedtls_strerror(self->handshake, reason, sizeof reason);
        gbd_log(GBD_DEBUG, "a TLS handshake failed: %s", reason);
    }
    gbd_defer(&self->turn, take_turn);
}

static void on_inner_read(void *owner)
{
    tls_link *self = owner;
    gb_inbox *in = &self->inner->in;
    gb_vec_append(&self->received, gb_inbox_data(in), gb_inbox_size(in));
    gb_inbox_consume(in, gb_inbox_size(in));
    if (self->received.failed) {
        self->base.events->lost(self->base.owner);
    } else if (self->handshake) {
        self->busy = true;
        gbd_chore_start(&self->chore, GBD_SLOW, shake_hands, on_shaken);
    } else {
        gbd_defer(&self->turn, take_turn);
    }
}

static void on_inner_written(void *owner)
{
    gbd_defer(&((tls_link *)owner)->turn, take_turn);
}

static void on_inner_lost(void *owner)
{
    gbd_link *link = &((tls_link *)owner)->base;
    link->events->lost(link->owner);
}

static void tls_flush(gbd_link *link)
{
    gbd_defer(&GB_OWNER(link, tls_link, base)->turn, take_turn);
}

static void tls_read(gbd_link *link)
{
    GB_OWNER(link, tls_link, base)->wants_read = true;
    tls_flush(link);
}

static void tls_close(gbd_link *link)
{
    tls_link *self = GB_OWNER(link, tls_link, base);
    gbd_undefer(&self->turn);
    gbd_link_close(self->inner);
    self->closed = true;
    if (!self->busy)
        destroy(self);
}

gbd_link *gbd_tls_link_open(gbd_link *inner, gbd_tls *tls, gbd_alpn alpn)
{
    static const gbd_link_driver DRIVER = {tls_read, tls_flush, tls_close};
    static const gbd_link_events EVENTS = {on_inner_read, on_inner_written, on_inner_lost};
    tls_link *self = inner && tls ? calloc(1, sizeof *self) : NULL;
    if (!self) {
        gbd_link_close(inner);
        return NULL;
    }
    self->base.driver = &DRIVER;
    self->inner = inner;
    self->tls = tls;
    tls->references++;
    self->handshake = MBEDTLS_ERR_SSL_WANT_READ;
    mbedtls_ssl_init(&self->session);
    if (mbedtls_ssl_setup(&self->session, &tls->configs[alpn]) != 0) {
        tls_close(&self->base);
        return NULL;
    }
    mbedtls_ssl_set_bio(&self->session, self, take_cipher_text, give_cipher_text, NULL);
    inner->events = &EVENTS;
    inner->owner = self;
    gbd_link_read(inner);
    return &self->base;
}
