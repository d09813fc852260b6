/* Added kernels, in the state folder: one file each, replaced atomically. All of this blocks.
 *
 * STATE/kernels/ID.gbk is "GBKERNEL", a little-endian 64-bit format version, the 128-bit hash of
 * the rest, and a packed Kernel message. */
#pragma once

#include "daemon/sched/actor.h"

/* Makes the folder, and clears away what a crash in mid-write left. */
gb_status gbd_store_open(const char *state_dir, gb_error *err);

gb_status gbd_store_list(gb_arena *arena, char ***paths, size_t *count, gb_error *err);
gb_status gbd_store_read(const char *path, gbd_kernel **kernel, gb_error *err);
gb_status gbd_store_write(const gbd_kernel *kernel, gb_error *err);
gb_status gbd_store_remove(const char *id, gb_error *err);
