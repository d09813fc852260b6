#include "daemon/policy/estimate.h"

#define INITIAL_NS_PER_ELEMENT 1.0F
#define NEW_WEIGHT 0.25F
/* A job that is quicker than this says nothing about the cost of an element. */
#define MOSTLY_OVERHEAD_NS 100e3F

static int class_of(uint64_t elements)
{
    return GB_MIN((63 - __builtin_clzll(elements | 1)) / 2, GBD_SIZE_CLASSES - 1);
}

void gbd_estimator_learn(gbd_estimator *estimator, uint64_t elements, uint64_t ns)
{
    int class = class_of(elements);
    float *mean_ns = &estimator->classes[class].ns;
    float *mean_elements = &estimator->classes[class].elements;
    estimator->has_learned = true;
    float weight = *mean_elements > 0 ? NEW_WEIGHT : 1;
    *mean_ns += weight * ((float)ns - *mean_ns);
    *mean_elements += weight * ((float)GB_MAX(elements, 1) - *mean_elements);
}

gbd_estimate gbd_estimator_predict(const gbd_estimator *estimator, uint64_t elements)
{
    float count = (float)GB_MAX(elements, 1);
    int own = class_of(elements);
    for (int step = 0; estimator->has_learned && step < 2 * GBD_SIZE_CLASSES; step++) {
        int class = step % 2 ? own + (step + 1) / 2 : own - step / 2;
        if (class < 0 || class >= GBD_SIZE_CLASSES || estimator->classes[class].elements == 0)
            continue;
        float known_ns = estimator->classes[class].ns;
        float known_count = estimator->classes[class].elements;
        float ns = known_ns * (count / known_count);
        if (class < own && known_ns < MOSTLY_OVERHEAD_NS)
            ns = GB_MIN(ns, known_ns + (count - known_count) * INITIAL_NS_PER_ELEMENT);
        return (gbd_estimate){(uint64_t)GB_MIN(ns, 1e14F) + 1, true, class == own};
    }
    return (gbd_estimate){.ns = (uint64_t)(count * INITIAL_NS_PER_ELEMENT)};
}
