/* The VALUE of an array on the command line: 1,2,3 | @FILE[:COLUMNS] | @- | random:DIM[,DIM...] */
#pragma once

#include "client/gbctl/array.h"

/* Reads a value as the parameter's type. With no type, a .npy file keeps its own and any other is
 * f32. Free the array even if this fails. */
gb_status gbc_input_read(const char *value, const gb_parameter *parameter, gbc_array *array,
                         gb_error *err);
