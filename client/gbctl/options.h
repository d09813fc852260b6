/* gbctl's options, which may stand anywhere on the command line. */
#pragma once

#include "client/gbctl/cli.h"

typedef enum gbc_option_group {
    GBC_COMMON = 1,
    GBC_RUNNING = 2,
    GBC_PUTTING = 4,
} gbc_option_group;

/* Applies the options, and leaves all other words in `cli->operands`. `*specific` is then the first
 * option given that is not a common one, and `*groups` has the groups of all. */
gb_status gbc_options_parse(gbc_cli *cli, char **words, unsigned *groups, const char **specific,
                            gb_error *err);

void gbc_options_help(unsigned groups);
