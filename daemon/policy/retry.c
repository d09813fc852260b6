#include "daemon/policy/retry.h"

uint64_t gbd_retry_delay(const gbd_retry_policy *policy, const gbd_history *history,
                         unsigned device, uint32_t random)
{
    if (!history->failures || !(history->failed_devices & gb_bit(device)))
        return 0;
    uint64_t delay = policy->backoff << (history->failures - 1);
    return delay + delay / 4 / 1024 * (random % 1024);
}

bool gbd_is_guilty(const gbd_history *history, gbd_scene scene)
{
    /* A crash may come from damage that an earlier kernel left in the process, so the first one in
     * a used worker proves nothing. */
    return scene.alone && (scene.overdue || scene.fresh || history->reruns > 0);
}
