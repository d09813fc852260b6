/* The daemon's settings. docs/configuration.md explains each. */
#pragma once

#include <sys/types.h>

#include "daemon/log.h"
#include "daemon/policy/breaker.h"
#include "daemon/policy/retry.h"
#include "descriptor/criteria.h"

typedef struct gbd_usage {
    uint64_t jobs, bytes;
} gbd_usage;

typedef struct gbd_config {
    gb_arena arena;

    gb_names listen, kernel_dirs, backends, published;
    const char *state_dir, *cache_dir;
    gbd_level log_level;
    uint64_t drain_delay, drain_timeout;

    struct gbd_admin_group {
        bool exists;
        gid_t id;
        uid_t *members; /* looked up in advance, since a lookup can block */
        size_t member_count;
    } admin_group;
    uint64_t socket_mode;
    const char *tokens;
    bool allow_insecure_network;

    struct {
        const char *certificate, *key, *client_ca;
    } tls;

    struct {
        uint64_t message, unread_replies, stall, requests, kernels, definitions, cache, buffers;
        uint64_t connections, principal_connections;
        gbd_usage total, principal, connection, mailbox;
    } limits;

    struct {
        uint64_t cpu, cpu_max, gpu_streams, compilers;
        uint64_t start_timeout, compile_timeout, idle_timeout, grace, rescan;
    } workers;

    struct {
        uint64_t dispatch_time, dispatch_size, dispatch_jobs, fuse_time, idle_timeout;
    } actors;

    gbd_retry_policy retry;
    gbd_breaker_policy device_breaker, kernel_breaker;
    gb_criteria placement;
} gbd_config;

/* Where settings come from, in rising precedence. */
typedef struct gbd_config_source {
    const char *file;   /* or NULL */
    gb_names overrides; /* each SECTION.KEY=VALUE */
} gbd_config_source;

/* Blocks. The first override of a list replaces what the file gave. */
gb_status gbd_config_load(const gbd_config_source *source, gbd_config **config, gb_error *err);
void gbd_config_free(gbd_config *config);

/* The settings in force. A reload replaces them, so keep no pointer into them. */
extern const gbd_config *gbd_settings;
