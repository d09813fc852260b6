#pragma once

#include "descriptor/criteria.h"

struct gb_placement {
    gb_arena arena;
    gb_criteria criteria;
    gb_error error; /* the first */
};
