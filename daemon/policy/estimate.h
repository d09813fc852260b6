/* Learns how long a job takes from its number of array elements. */
#pragma once

#include "base/base.h"

enum {
    GBD_SIZE_CLASSES = 24
};

/* All zeros has learned nothing. Each class of size, four times the one before, learns by itself,
 * since a small job is all overhead and a large one is not. */
typedef struct gbd_estimator {
    struct {
        float ns, elements; /* moving averages */
    } classes[GBD_SIZE_CLASSES];
    bool has_learned;
} gbd_estimator;

typedef struct gbd_estimate {
    uint64_t ns;
    bool learned; /* from jobs of any size */
    bool sure;    /* from jobs of about this size */
} gbd_estimate;

void gbd_estimator_learn(gbd_estimator *estimator, uint64_t elements, uint64_t ns);
gbd_estimate gbd_estimator_predict(const gbd_estimator *estimator, uint64_t elements);
