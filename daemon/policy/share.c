#include "daemon/policy/share.h"

#include <math.h>

#define HALF_LIFE 1e9

void gbd_share_charge(gbd_share *share, uint64_t ns, uint64_t now)
{
    double left = exp2((share->fades_at - (double)now) / HALF_LIFE);
    share->fades_at = (double)now + HALF_LIFE * log2(left + (double)ns + 1);
}

bool gbd_claim_beats(const gbd_claim *a, const gbd_claim *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority;
    if (a->principal.fades_at != b->principal.fades_at)
        return a->principal.fades_at < b->principal.fades_at;
    if (a->kernel.fades_at != b->kernel.fades_at)
        return a->kernel.fades_at < b->kernel.fades_at;
    return a->client.fades_at < b->client.fades_at;
}
