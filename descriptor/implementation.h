/* The implementations of a descriptor that is being parsed. */
#pragma once

#include "descriptor/descriptor.h"

/* Adds the parameters that only an implementation declares. */
gb_status gb_implementations_parse(const Pb__Kernel *kernel, gb_descriptor *descriptor,
                                   gb_params *params, gb_error *err);
