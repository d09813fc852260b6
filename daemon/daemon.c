#include "daemon/daemon.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/units.h"
#include "daemon/catalog/change.h"
#include "daemon/catalog/store.h"
#include "daemon/door/access.h"
#include "daemon/door/connection.h"
#include "daemon/door/doors.h"
#include "daemon/notify.h"
#include "daemon/pool/install.h"
#include "daemon/rpc/call.h"
#include "daemon/sched/crew.h"
#include "daemon/service/health.h"
#include "daemon/service/published.h"

#define STOP_POLL (5 * GB_MS)
#define LAST_WORDS_TIMEOUT (500 * GB_MS)
#define EXIT_TIMEOUT (3 * GB_SECOND)

typedef enum phase {
    SERVING,
    LEAVING,    /* it serves, but says that it is not ready */
    DRAINING,   /* calls that are under way may finish */
    LAST_WORDS, /* the rest have been failed, and those replies are going out */
    EXITING,    /* connections are closing and workers dying */
} phase;

static struct {
    const gbd_config_source *source;
    gbd_config *config;
    uv_signal_t signals[3];
    phase phase;
    bool is_open;
    uint64_t phase_deadline;
    gbd_timer stopping;
    gb_error outcome;

    struct reload {
        gbd_chore chore;
        bool running, again;
        gbd_config *config;
        gbd_access_rules rules;
        gbd_reading folders;
        gbd_publications files;
        gb_error error;
    } reload;
} self;

static gb_status load_config(const gbd_config_source *source, gbd_config **config,
                             gbd_access_rules *rules, gb_error *err)
{
    GB_TRY(gbd_config_load(source, config, err));
    *rules = (gbd_access_rules){0};
    gb_status status = gbd_doors_check(*config, err);
    if (status != GB_OK || (status = gbd_access_load(*config, rules, err)) != GB_OK) {
        gbd_access_free(rules);
        gbd_config_free(*config);
        *config = NULL;
    }
    return status;
}

static void adopt(gbd_config *config, gbd_access_rules *rules)
{
    gbd_config_free(self.config);
    gbd_settings = self.config = config;
    gbd_access_adopt(rules);
    gbd_log_set_level(config->log_level);
}

static gb_status configure(const gbd_config_source *source, gb_error *err)
{
    gbd_config *config;
    gbd_access_rules rules;
    GB_TRY(load_config(source, &config, &rules, err));
    adopt(config, &rules);
    return GB_OK;
}

static gb_status read_published(bool install, gb_error *err)
{
    gbd_publications files = {0};
    gb_status status = gbd_publications_read(&gbd_settings->published, &files, err);
    if (status == GB_OK && install)
        gbd_publications_install(&files);
    gbd_publications_free(&files);
    return status;
}

gb_status gbd_daemon_check(const gbd_config_source *source, gb_error *err)
{
    GB_TRY(configure(source, err));
    GB_TRY(read_published(false, err));
    gbd_reading folders = {0};
    gbd_read_folders(&gbd_settings->kernel_dirs, &folders);
    size_t failures = folders.failures;
    gbd_reading_free(&folders);
    return failures
               ? gb_fail(err, GB_INVALID_ARGUMENT, "%zu kernel file%s or folder%s cannot be read",
                         failures, failures == 1 ? "" : "s", failures == 1 ? "" : "s")
               : GB_OK;
}

static bool same_names(const gb_names *a, const gb_names *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = strcmp(a->items[i], b->items[i]) == 0;
    return same;
}

static void read_again(gbd_chore *chore)
{
    struct reload *reload = GB_OWNER(chore, struct reload, chore);
    if (load_config(self.source, &reload->config, &reload->rules, &reload->error) != GB_OK)
        return;
    if (gbd_publications_read(&reload->config->published, &reload->files, &reload->error) ==
        GB_OK) {
        gbd_read_folders(&reload->config->kernel_dirs, &reload->folders);
        return;
    }
    gbd_config_free(reload->config);
    reload->config = NULL;
}

static void start_reload(void);

static void apply_reload(gbd_chore *chore)
{
    struct reload *reload = GB_OWNER(chore, struct reload, chore);
    gbd_config *config = reload->config;
    reload->running = false;
    if (!config) {
        gbd_log(GBD_ERROR, "keeping the old configuration: %s", reload->error.message);
    } else if (self.phase != SERVING) {
        gbd_config_free(config);
        gbd_reading_free(&reload->folders);
    } else {
        if (!same_names(&config->listen, &self.config->listen) ||
            !same_names(&config->backends, &self.config->backends) ||
            strcmp(config->state_dir, self.config->state_dir) != 0 ||
            strcmp(config->cache_dir, self.config->cache_dir) != 0)
            gbd_log(GBD_WARNING,
                    "listen, backend, state_dir and cache_dir change only at a restart");
        adopt(config, &reload->rules);
        gbd_change_folders(&reload->folders);
        gbd_publications_install(&reload->files);
        gbd_discovery_rescan();
        gbd_log(GBD_INFO, "reloaded the configuration");
    }
    gbd_publications_free(&reload->files);
    gbd_access_free(&reload->rules);
    if (self.phase == SERVING && self.is_open)
        gbd_notify_ready();
    if (reload->again)
        start_reload();
}

static void start_reload(void)
{
    bool running = self.reload.running;
    self.reload.again = running;
    if (running || self.phase != SERVING)
        return;
    self.reload = (struct reload){.running = true};
    if (self.is_open)
        gbd_notify_reloading();
    gbd_chore_start(&self.reload.chore, GBD_SLOW, read_again, apply_reload);
}

static void enter(phase next, uint64_t timeout)
{
    self.phase = next;
    self.phase_deadline = gb_add_saturating(gb_now(), timeout);
}

static bool all_is_gone(void)
{
    if (!gbd_connections_close() || !gbd_changes_stop())
        return false;
    gbd_crews_dismiss();
    gbd_builds_stop();
    return !gbd_processes_alive() && !self.reload.running;
}

static void drain(void)
{
    enter(DRAINING, gbd_settings->drain_timeout);
    gbd_doors_close();
    gbd_discovery_stop();
    gbd_rpc_drain();
    gbd_connections_drain();
}

static void go_on_stopping(gbd_timer *timer)
{
    static const gb_error STOPPING = {GB_UNAVAILABLE, true,
                                      .message = "the daemon is shutting down"};
    bool late = gb_now() >= self.phase_deadline;
    if (self.phase == LEAVING) {
        if (late)
            drain();
    } else if (self.phase == EXITING) {
        if (all_is_gone() || late) {
            gbd_loop_stop();
            return;
        }
    } else if (gbd_connections_are_quiet() || (late && self.phase == LAST_WORDS)) {
        enter(EXITING, EXIT_TIMEOUT);
    } else if (late) {
        gbd_log(GBD_WARNING, "failing the calls that have not finished");
        gbd_connections_abandon(&STOPPING);
        enter(LAST_WORDS, LAST_WORDS_TIMEOUT);
    }
    gbd_timer_set(timer, gb_now() + STOP_POLL, go_on_stopping);
}

static void stop(void)
{
    if (self.phase == LEAVING || self.phase == DRAINING)
        self.phase_deadline = 0; /* asked twice */
    if (self.phase != SERVING)
        return;
    gbd_health_withdraw();
    gbd_notify_stopping();
    if (self.is_open && gbd_settings->drain_delay)
        enter(LEAVING, gbd_settings->drain_delay);
    else
        drain();
    gbd_timer_set(&self.stopping, 0, go_on_stopping);
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)handle;
    if (number == SIGHUP) {
        start_reload();
        return;
    }
    gbd_log(GBD_INFO, "draining for up to %s", gb_show_duration(gbd_settings->drain_timeout).text);
    stop();
}

/* Only now, so that no request meets a daemon that has yet to find its devices. */
static void open_doors(void)
{
    if ((self.is_open = gbd_doors_open(&self.outcome) == GB_OK))
        gbd_notify_ready();
    else
        stop();
}

static void prepare_process(void)
{
    static const int SIGNALS[GB_COUNT(self.signals)] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < GB_COUNT(SIGNALS); i++) {
        uv_signal_init(gbd_loop(), &self.signals[i]);
        uv_signal_start(&self.signals[i], on_signal, SIGNALS[i]);
    }
    signal(SIGPIPE, SIG_IGN);
    /* Each connection and each block of memory is a descriptor. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    /* Keeps a busy daemon from giving its heap back and faulting it in again for each message. */
    mallopt(M_MMAP_THRESHOLD, 4 * GB_MIB);
    mallopt(M_TRIM_THRESHOLD, 32 * GB_MIB);
}

static void fill_catalog(void)
{
    gbd_reading reading = {0};
    gbd_read_built_in(&reading);
    gbd_reading_install(&reading, GBD_BUILT_IN);
    gbd_read_folders(&gbd_settings->kernel_dirs, &reading);
    gbd_reading_install(&reading, GBD_FROM_FOLDER);
    gbd_read_stored(&reading);
    gbd_reading_install(&reading, GBD_ADDED);
}

gb_status gbd_daemon_run(const gbd_config_source *source, gb_error *err)
{
    static const gbd_discovery_events DISCOVERY_EVENTS = {gbd_device_found, open_doors};
    self.source = source;
    GB_TRY(configure(source, err));
    const gbd_config *config = gbd_settings;
    GB_TRY(gbd_doors_claim(config, err));
    GB_TRY(gbd_store_open(config->state_dir, err));
    GB_TRY(gbd_install_locate(config->cache_dir, config->limits.cache, err));
    GB_TRY(gbd_loop_open(err));
    prepare_process();
    gbd_blocks_on_destroy(gbd_workers_forget_block);
    fill_catalog();
    GB_TRY(read_published(true, err));
    GB_TRY(gbd_discovery_start(&config->backends, &DISCOVERY_EVENTS, err));
    gbd_loop_run();
    return gb_error_copy(err, &self.outcome);
}
