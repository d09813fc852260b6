/* ipc:// and tls+tcp:// through NNG's streams.
 *
 * A REQ socket would send a request again after a reconnect, which runs a job twice, and would hide
 * that the connection was lost. A stream with REQ's framing does neither. */
#include <nng/nng.h>
#include <nng/supplemental/tls/tls.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "client/lib/transport.h"
#include "proto/pump.h"

typedef struct nng_connection {
    gb_connection base;
    nng_stream_dialer *dialer;
    gb_pump pump;
    int event;

    /* A write that ends starts the next, on NNG's thread, so requests leave while the caller is
     * busy elsewhere. The lock guards the pump's write side and these two. */
    pthread_mutex_t lock;
    gb_outbox sending;
    bool stopped;
} nng_connection;

/* NNG aborts when it is used in a child of the process that started it. */
static bool nng_is_usable(void)
{
    static _Atomic pid_t starter;
    pid_t first = 0;
    return atomic_compare_exchange_strong(&starter, &first, getpid()) || first == getpid();
}

static bool send_more(nng_connection *self, gb_outbox *more)
{
    pthread_mutex_lock(&self->lock);
    gb_outbox_move(&self->sending, more);
    self->stopped = self->stopped || !gb_pump_write(&self->pump, &self->sending);
    bool sound = !self->stopped;
    pthread_mutex_unlock(&self->lock);
    return sound;
}

/* On one of NNG's threads. When a write fails, the read fails too. */
static void wake(void *context)
{
    nng_connection *self = context;
    if (self->pump.read_done)
        eventfd_write(self->event, 1);
    send_more(self, &(gb_outbox){0});
}

static void stream_close(gb_connection *connection, bool forked)
{
    nng_connection *self = GB_OWNER(connection, nng_connection, base);
    if (!forked) {
        pthread_mutex_lock(&self->lock);
        self->stopped = true;
        pthread_mutex_unlock(&self->lock);
        gb_pump_close(&self->pump);
        gb_outbox_free(&self->sending);
        if (self->dialer)
            nng_stream_dialer_free(self->dialer);
        epoll_ctl(connection->epoll, EPOLL_CTL_DEL, self->event, NULL);
    }
    if (self->event >= 0)
        close(self->event);
    gb_inbox_free(&connection->in);
    gb_outbox_free(&connection->out);
    free(self);
}

static const char *system_authorities(void)
{
    static const char DEBIAN[] = "/etc/ssl/certs/ca-certificates.crt";
    return access(DEBIAN, R_OK) == 0 ? DEBIAN : "/etc/pki/tls/certs/ca-bundle.crt";
}

static gb_status use_file(nng_stream_dialer *dialer, const char *option, const char *path,
                          gb_error *err)
{
    int failure = path ? nng_stream_dialer_set_string(dialer, option, path) : 0;
    return failure ? gb_fail(err, GB_INVALID_ARGUMENT, "cannot use %s for TLS: %s", path,
                             nng_strerror(failure))
                   : GB_OK;
}

static gb_status set_up_tls(nng_stream_dialer *dialer, const gb_connect_options *options,
                            gb_error *err)
{
    if (nng_stream_dialer_set_int(dialer, NNG_OPT_TLS_AUTH_MODE,
                                  options->no_verify ? NNG_TLS_AUTH_MODE_NONE
                                                     : NNG_TLS_AUTH_MODE_REQUIRED) ||
        (options->server_name &&
         nng_stream_dialer_set_string(dialer, NNG_OPT_TLS_SERVER_NAME, options->server_name)))
        return gb_out_of_memory(err);
    if (!options->no_verify)
        GB_TRY(use_file(dialer, NNG_OPT_TLS_CA_FILE,
                        options->ca_file ? options->ca_file : system_authorities(), err));
    return use_file(dialer, NNG_OPT_TLS_CERT_KEY_FILE, options->cert_file, err);
}

static int dial(nng_connection *self, const gb_address *address, uint64_t deadline)
{
    nng_aio *aio;
    int failure = nng_aio_alloc(&aio, NULL, NULL);
    if (failure)
        return failure;
    if (!address->local)
        nng_stream_dialer_set_bool(self->dialer, NNG_OPT_TCP_NODELAY, true);
    uint64_t now = gb_now();
    nng_aio_set_timeout(aio,
                        deadline > now ? (nng_duration)gb_divide_up(deadline - now, GB_MS) : 1);
    nng_stream_dialer_dial(self->dialer, aio);
    nng_aio_wait(aio);
    failure = nng_aio_result(aio);
    if (!failure && !gb_pump_open(&self->pump, nng_aio_get_output(aio, 0), wake, self))
        failure = NNG_ENOMEM;
    nng_aio_free(aio);
    return failure;
}

static gb_status stream_open(const gb_address *address, const gb_connect_options *options,
                             int epoll, uint64_t deadline, gb_connection **out, gb_error *err)
{
    if (!nng_is_usable())
        return gb_fail(err, GB_FAILED_PRECONDITION,
                       "NNG cannot be used after fork(); only the lane and tcp:// can");
    nng_connection *self = calloc(1, sizeof *self);
    if (!self)
        return gb_out_of_memory(err);
    self->base = (gb_connection){&gb_nng_transport, address->framing, .epoll = epoll};
    pthread_mutex_init(&self->lock, NULL);
    self->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct epoll_event event = {.events = EPOLLIN};
    int failure = self->event < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, self->event, &event) != 0
                      ? NNG_ENOFILES
                      : nng_stream_dialer_alloc(&self->dialer, address->url);
    gb_status status = !failure && address->tls ? set_up_tls(self->dialer, options, err) : GB_OK;
    if (status != GB_OK || failure || (failure = dial(self, address, deadline))) {
        stream_close(&self->base, false);
        GB_TRY(status);
        if (failure == NNG_EPERM)
            return gb_fail(err, GB_PERMISSION_DENIED, "%s", nng_strerror(failure));
        return gb_fail_retryable(err, GB_UNAVAILABLE, "%s", nng_strerror(failure));
    }
    *out = &self->base;
    return GB_OK;
}

static bool stream_send(gb_connection *connection)
{
    return gb_outbox_take(&connection->out, &connection->tail) &&
           send_more(GB_OWNER(connection, nng_connection, base), &connection->out);
}

static bool stream_receive(gb_connection *connection)
{
    nng_connection *self = GB_OWNER(connection, nng_connection, base);
    eventfd_read(self->event, &(eventfd_t){0});
    return gb_pump_collect(&self->pump, &connection->in) >= 0;
}

static bool stream_listen(gb_connection *connection)
{
    return gb_pump_read(&GB_OWNER(connection, nng_connection, base)->pump, &connection->in);
}

const gb_transport gb_nng_transport = {
    .open = stream_open,
    .send = stream_send,
    .receive = stream_receive,
    .listen = stream_listen,
    .close = stream_close,
};
