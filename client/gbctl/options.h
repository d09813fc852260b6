/* gbctl's options, which may stand anywhere on the command line. */
#pragma once

#include "client/gbctl/cli.h"

typedef enum gbc_option_group {
    GBC_COMMON = 1,
    GBC_RUNNING = 2,
    GBC_PUTTING = 4,
    GBC_PLACING = 8,
    GBC_LAUNCHING = 16,
    GBC_DRAFTING = 32,
    GBC_VERIFYING = 64,
    GBC_BENCHING = 128,
    GBC_WATCHING = 256,
} gbc_option_group;

/* Applies the options, adds them to the set `*given`, and leaves all other words in
 * `cli->operands`. */
gb_status gbc_options_parse(gbc_cli *cli, char **words, uint64_t *given, gb_error *err);

/* The first of a set that belongs to none of the groups, or NULL. */
const char *gbc_options_stray(uint64_t given, unsigned groups);

void gbc_options_help(unsigned groups);
