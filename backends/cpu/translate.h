/* Turns CUDA C into C++ for the host, around the preprocessor. */
#pragma once

#include "backends/backend.h"

/* Before it: leaves out the toolkit's headers, and adds what exports the kernel. */
void gb_translate_before(const gb_source *source, gb_vec *text);

/* After it: leaves out host code and what the kernel does not reach, and spells the memory spaces
 * in C++. UNIMPLEMENTED, with a name and a line, for what only a GPU can run. */
gb_status gb_translate_after(const gb_source *source, const char *preprocessed, gb_vec *text,
                             gb_error *err);
