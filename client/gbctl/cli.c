#include "client/gbctl/cli.h"

#include <stdarg.h>

#include "base/text.h"
#include "client/lib/client.h"
#include "client/lib/transport.h"
#include "proto/json.h"

void gbc_remark(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("gbctl: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
}

gbc_exit gbc_fail(const gbc_cli *cli, gbc_exit exit, const gb_error *err, const char *log)
{
    if (cli->json) {
        putchar('{');
        gb_json_error(stdout, err->code, err->message, err->retryable, log);
        puts("}");
        return exit;
    }
    if (exit == GBC_REFUSED)
        gbc_remark("%s: %s", gb_status_name(err->code), err->message);
    else
        gbc_remark("%s", err->message);
    if (gb_text_is_set(log))
        fprintf(stderr, "%s%s", log, gb_text_ends_with(log, "\n") ? "" : "\n");
    return exit;
}

gbc_exit gbc_connect(gbc_cli *cli)
{
    gb_connect_options options = {.size = sizeof options,
                                  .url = cli->url,
                                  .timeout_us = gb_divide_up(cli->timeout, GB_US),
                                  .no_lane = cli->no_lane,
                                  .ca_file = cli->ca_file,
                                  .cert_file = cli->cert_file,
                                  .server_name = cli->server_name,
                                  .no_verify = cli->no_verify};
    gb_error err;
    if (cli->token_file && gb_token_file_read(cli->token_file, &cli->arena, &options.token, &err))
        return gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
    if (cli->client || gb_connect_with(&options, &cli->client, &err) == GB_OK)
        return GBC_DONE;
    if (err.code == GB_UNAVAILABLE)
        gb_error_append(
            &err,
            "; start one with 'gpubridged' or 'systemctl start gpubridge', or name one with --url");
    if (err.code == GB_PERMISSION_DENIED)
        gb_error_append(&err, "; the service's socket is for members of the group gpubridge");
    return gbc_fail(cli,
                    err.code == GB_INVALID_ARGUMENT  ? GBC_BAD_USAGE
                    : err.code == GB_UNAUTHENTICATED ? GBC_REFUSED
                                                     : GBC_NO_DAEMON,
                    &err, NULL);
}

gbc_exit gbc_call(gbc_cli *cli, Pb__Request *request, Pb__Reply **reply)
{
    GBC_TRY(gbc_connect(cli));
    gb_error err;
    if (gb_exchange(cli->client, request, &cli->arena, reply, &err) == GB_OK)
        return GBC_DONE;
    gbc_fail(cli, GBC_REFUSED, &err, *reply && (*reply)->error ? (*reply)->error->log : NULL);
    return GBC_REFUSED;
}

gb_run_options gbc_run_options(const gbc_cli *cli)
{
    return (gb_run_options){.size = sizeof(gb_run_options),
                            .placement = cli->placement,
                            .priority = cli->priority,
                            .dry_run = cli->dry_run,
                            .graph = cli->graph};
}
