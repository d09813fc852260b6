/* gpubridged: runs compute kernels for other programs. */
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/daemon.h"

static const char USAGE[] =
    "usage: gpubridged [--config FILE] [--set SECTION.KEY=VALUE]... [--listen URL]...\n"
    "                  [--state-dir DIR] [--check-config]\n"
    "\n"
    "Runs compute kernels for other programs, in the foreground. It needs no configuration.\n"
    "\n"
    "  --config FILE    read this INI file\n"
    "  --set S.K=V      override one key, such as limits.message=128MiB\n"
    "  --listen URL     ipc://PATH, or HOST:PORT after tcp://, tls+tcp://, grpc://, grpcs://,\n"
    "                   http:// or https://; may repeat\n"
    "  --state-dir DIR  where added kernels are kept\n"
    "  --check-config   check the configuration and its kernel files, and exit\n"
    "  --version\n"
    "\n"
    "SIGHUP reloads the configuration. SIGTERM lets running jobs finish, and then exits.\n";

enum {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE,
    GO_ON,
};

static gb_arena arena;
static gbd_config_source source;

static int override(const char *prefix, const char *value)
{
    const char *text = gb_arena_printf(&arena, "%s%s", prefix, value);
    gb_names *list = &source.overrides;
    return text && gb_arena_push_string(&arena, &list->items, &list->count, text) ? GO_ON
                                                                                  : EXIT_FAILED;
}

static int take_option(int option, bool *check)
{
    switch (option) {
    case 'c':
        source.file = optarg;
        return GO_ON;
    case 's':
        return override("", optarg);
    case 'l':
        return override("daemon.listen=", optarg);
    case 'd':
        return override("daemon.state_dir=", optarg);
    case 'k':
        *check = true;
        return GO_ON;
    case 'V':
        puts("gpubridged " GB_VERSION);
        return EXIT_DONE;
    case 'h':
        fputs(USAGE, stdout);
        return EXIT_DONE;
    default:
        fputs("try 'gpubridged --help'\n", stderr);
        return EXIT_USAGE;
    }
}

/* A socket that came to be descriptor 2 would get the log. */
static void fill_standard_descriptors(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

int main(int argc, char **argv)
{
    static const struct option OPTIONS[] = {
        {"config", required_argument, NULL, 'c'}, {"set", required_argument, NULL, 's'},
        {"listen", required_argument, NULL, 'l'}, {"state-dir", required_argument, NULL, 'd'},
        {"check-config", no_argument, NULL, 'k'}, {"version", no_argument, NULL, 'V'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    fill_standard_descriptors();
    bool check = false;
    for (int option; (option = getopt_long(argc, argv, "h", OPTIONS, NULL)) != -1;) {
        int outcome = take_option(option, &check);
        if (outcome != GO_ON)
            return outcome;
    }
    if (optind < argc) {
        fprintf(stderr, "gpubridged: unexpected '%s'; try 'gpubridged --help'\n", argv[optind]);
        return EXIT_USAGE;
    }

    gb_error err;
    if ((check ? gbd_daemon_check : gbd_daemon_run)(&source, &err) != GB_OK) {
        gbd_log(GBD_ERROR, "%s", err.message);
        return EXIT_FAILED;
    }
    if (check)
        puts("the configuration is valid");
    return EXIT_DONE;
}
