/* For the backends that compile CUDA C: other programs, a folder for their files, and the checks
 * that hold whatever compiles it. */
#pragma once

#include "backends/backend.h"
#include "descriptor/outline.h"

/* Runs a program from the PATH and appends all that it prints. NOT_FOUND if it cannot start, and
 * INVALID_ARGUMENT if it fails. Sets no message. */
gb_status gb_tool_run(const char *const *argv, gb_vec *output);

/* All zeros is closed. */
typedef struct gb_workshop {
    gb_arena arena;
    char *folder;
    char **words; /* of the next command */
    size_t word_count;
    bool failed; /* for want of memory */
} gb_workshop;

gb_status gb_workshop_open(gb_workshop *shop, gb_error *err);
void gb_workshop_close(gb_workshop *shop);

const char *gb_workshop_path(gb_workshop *shop, const char *name);
gb_status gb_workshop_write(gb_workshop *shop, const char *name, gb_bytes content, gb_error *err);

/* Each adds to the next command: one word, or those of a text. */
void gb_workshop_word(gb_workshop *shop, const char *word);
void gb_workshop_words(gb_workshop *shop, const char *text);

/* Runs the command, as a step in compiling `source`. */
gb_status gb_workshop_run(gb_workshop *shop, const gb_source *source, gb_vec *log, gb_error *err);

/* Refuses a kernel that uses textures, or constant memory that nothing fills. */
gb_status gb_cuda_check_outline(const gb_outline *outline, const gb_source *source, gb_error *err);
