#include "backends/opencl/pace.h"
#include "daemon/door/endpoint.h"
#include "daemon/door/resend.h"
#include "daemon/policy/batching.h"
#include "daemon/policy/placement.h"
#include "daemon/sched/meters.h"
#include "tests/support/expect.h"
#include "tests/support/harness.h"

TestSuite(placement, .fini = harness_close);

static const gb_device_facts FACTS[] = {
    {"cuda", "cuda", .uuid = "a", .capabilities = "jit fp16", .is_gpu = true},
    {"cuda", "cuda", .uuid = "b", .capabilities = "jit", .is_gpu = true},
    {"cpu", "cpu", .uuid = "host", .capabilities = "unified-memory"},
    {"opencl-nvidia", "opencl", .uuid = "a", .capabilities = "jit cl_khr_x", .is_gpu = true},
    {"opencl-pocl", "opencl", .uuid = "host", .capabilities = "jit unified-memory"},
    {"opencl-oclgrind", "opencl", .uuid = "host", .capabilities = "jit cpu-debugging"},
};

static gbd_candidate candidates[] = {
    {"cuda:0", &FACTS[0], true},        {"cuda:1", &FACTS[1], true},
    {"cpu:0", &FACTS[2], true},         {"opencl-nvidia:0", &FACTS[3], true},
    {"opencl-pocl:0", &FACTS[4], true}, {"opencl-oclgrind:0", &FACTS[5], true},
};

static gbd_history history;
static bool last_attempt;

static gb_criteria criteria_of(const char *settings)
{
    gb_criteria criteria = {0};
    char *words = text("%s", settings);
    for (char *value; (value = strsep(&words, " ")) && *value;) {
        const char *key = strsep(&value, "=");
        must(gb_criteria_set(&criteria, harness_arena(), key, value, &err));
    }
    return criteria;
}

/* The device, with "!" after it for a fallback. */
static const char *place_with(const char *settings, const char *defaults)
{
    gb_criteria criteria = criteria_of(settings);
    gb_criteria weaker = criteria_of(defaults);
    gb_criteria_inherit(&criteria, &weaker);
    gbd_choice choice = gbd_place(&(gbd_placement_query){candidates, GB_COUNT(candidates),
                                                         &criteria, &history, last_attempt});
    return choice.device < 0
               ? "none"
               : text("%s%s", candidates[choice.device].id, choice.fallback ? "!" : "");
}

static const char *place(const char *settings)
{
    return place_with(settings, "");
}

Test(placement, each_criterion_has_its_effect)
{
    static const char *const CASES[][2] = {
        {"", "cuda:0"},
        {"prefer_gpu=no", "cpu:0"},
        {"device=cuda:1", "cuda:1"},
        {"device=cuda:7", "cuda:0!"},
        {"device=cuda:7 fallback=no", "none"},
        {"device=cuda:1 exclude=cuda:1", "cuda:0!"},
        {"device=cpu:0 provider=cuda", "cpu:0!"},
        {"provider=opencl-pocl", "opencl-pocl:0"},
        {"provider=cpu fallback=no", "cpu:0"},
        {"backend=opencl", "opencl-nvidia:0"},
        {"backend=cpu exclude=cpu", "opencl-pocl:0"},
        {"exclude=cuda,opencl-nvidia", "cpu:0"},
        {"exclude=cuda,opencl-nvidia fallback=no", "none"},
        {"require=cl_khr_x", "opencl-nvidia:0"},
        {"require=unified-memory,jit", "opencl-pocl:0"},
        {"require=fp1", "none"},
        {"preset=jit prefer_gpu=no", "opencl-pocl:0"},
        {"require=cpu-debugging", "opencl-oclgrind:0"},
        {"provider=opencl-oclgrind", "opencl-oclgrind:0"},
        {"backend=opencl exclude=opencl-nvidia,opencl-pocl fallback=no", "none"},
    };
    for (size_t i = 0; i < GB_COUNT(CASES); i++)
        expect_text(text("%s: %s", CASES[i][0], place(CASES[i][0])),
                    text("%s: %s", CASES[i][0], CASES[i][1]));
}

Test(placement, what_is_unset_comes_from_the_defaults)
{
    expect_text(place_with("", "device=cuda:1"), "cuda:1");
    expect_text(place_with("provider=cpu", "device=cuda:1"), "cpu:0");
    expect_text(place_with("prefer_gpu=no", "exclude=cpu"), "opencl-pocl:0");
    expect_text(place_with("preset=default", "prefer_gpu=no"), "cuda:0");
}

Test(placement, a_name_that_cannot_exist_is_an_error)
{
    static const char *const CASES[][2] = {{"device", "cuda"},     {"device", "gpu:0"},
                                           {"provider", "opencl"}, {"backend", "vulkan"},
                                           {"preset", "fast"},     {"exclude", "cdua"}};
    for (size_t i = 0; i < GB_COUNT(CASES); i++)
        expect_error(
            gb_criteria_set(&(gb_criteria){0}, harness_arena(), CASES[i][0], CASES[i][1], &err),
            GB_INVALID_ARGUMENT, CASES[i][1]);
}

Test(placement, ties_go_to_the_data_and_then_to_the_first_to_finish)
{
    candidates[0].finish_ns = 5;
    expect_text(place(""), "cuda:1");
    expect_text(place("exclude=cuda:1"), "cuda:0"); /* not the same card through OpenCL */
    candidates[0].holds_data = true;
    expect_text(place(""), "cuda:0");
}

Test(placement, a_retry_takes_another_gpu_and_at_last_the_cpu)
{
    history = (gbd_history){.failures = 1, .failed_devices = 1, .failed_on_gpu = true};
    expect_text(place(""), "cuda:1");
    expect_text(place("exclude=cuda:1,opencl-nvidia"), "cuda:0");
    last_attempt = true;
    expect_text(place(""), "cpu:0!");
    expect_text(place("fallback=no"), "cuda:1");
}

Test(placement, an_open_breaker_sends_work_elsewhere_if_there_is_anywhere)
{
    candidates[0].resting = candidates[1].resting = candidates[3].resting = true;
    expect_text(place(""), "cpu:0!");
    expect_text(place("device=cuda:1 fallback=no"), "cuda:1");
}

Test(retry, waits_100_then_200_ms_but_only_for_the_same_device)
{
    gbd_retry_policy policy = {3, 100 * GB_MS};
    gbd_history once = {.failures = 1, .failed_devices = 1};
    gbd_history twice = {.failures = 2, .failed_devices = 1};
    expect_number(gbd_retry_delay(&policy, &once, 0, 0), 100 * GB_MS);
    expect_number(gbd_retry_delay(&policy, &twice, 0, 0), 200 * GB_MS);
    expect_number(gbd_retry_delay(&policy, &once, 1, 0), 0);
    uint64_t longest = gbd_retry_delay(&policy, &once, 0, UINT32_MAX);
    expect(longest > 120 * GB_MS && longest <= 125 * GB_MS);
    expect(!gbd_retry_is_last(&policy, &once) && gbd_retry_is_last(&policy, &twice));
}

Test(retry, only_a_fault_while_alone_convicts)
{
    gbd_history rerun = {.reruns = 1};
    expect(!gbd_is_guilty(&rerun, (gbd_scene){.fresh = true, .overdue = true}));
    expect(!gbd_is_guilty(&history, (gbd_scene){.alone = true}));
    expect(gbd_is_guilty(&history, (gbd_scene){.alone = true, .fresh = true}));
    expect(gbd_is_guilty(&history, (gbd_scene){.alone = true, .overdue = true}));
    expect(gbd_is_guilty(&rerun, (gbd_scene){.alone = true}));
}

Test(breaker, a_device_gets_one_probe_after_a_growing_pause)
{
    gbd_breaker_policy policy = {2, 10};
    gbd_breaker breaker = {0};
    expect(!gbd_device_breaker_fail(&breaker, &policy, 100));
    expect(gbd_device_breaker_fail(&breaker, &policy, 100));
    expect(gbd_breaker_is_open(&breaker, 109) && !gbd_breaker_is_open(&breaker, 110));
    gbd_device_breaker_probe(&breaker, &policy, 110);
    expect(gbd_breaker_is_open(&breaker, 111));
    expect(gbd_device_breaker_fail(&breaker, &policy, 112));
    expect_number(breaker.open_until, 132);
}

Test(breaker, a_kernel_is_forgiven_only_by_a_quiet_spell)
{
    gbd_breaker_policy policy = {2, 10};
    gbd_breaker breaker = {0};
    for (uint64_t now = 1000; now < 1200; now += 50)
        gbd_kernel_breaker_fail(&breaker, &policy, now);
    expect_number(breaker.open_until, 1170);
    expect(!gbd_kernel_breaker_fail(&breaker, &policy, 5000));
    expect(gbd_kernel_breaker_fail(&breaker, &policy, 5001));
    expect_number(breaker.open_until, 5011);
}

Test(estimates, start_at_a_microsecond_for_a_thousand_elements_and_learn)
{
    gbd_estimator estimator = {0};
    expect_number(gbd_estimator_predict(&estimator, 1000).ns, GB_US);
    gbd_estimator_learn(&estimator, 256, 20 * GB_US);
    expect(gbd_estimator_predict(&estimator, 256).sure);
    gbd_estimate large = gbd_estimator_predict(&estimator, 1000000);
    expect(large.learned && !large.sure && large.ns < 2 * GB_MS); /* overhead is not scaled up */
    gbd_estimator_learn(&estimator, 1000000, 50 * GB_MS);
    expect(gbd_estimator_predict(&estimator, 8000000).ns / GB_MS == 400);
}

static unsigned jobs_that_fit(gbd_batch_outlook outlook, uint64_t fuse_time, uint64_t bytes)
{
    gbd_batch_limits limits = {2 * GB_MS, GB_MIB, 100, fuse_time};
    gbd_batch_budget budget = gbd_batch_budget_for(&limits, &outlook);
    unsigned count = 0;
    while (gbd_batch_spend(&budget, outlook.first, bytes))
        count++;
    return count;
}

Test(batching, a_dispatch_is_bounded_by_time_bytes_and_count)
{
    gbd_batch_outlook quick = {{GB_US, true, true}, GB_SECOND, 1, 60 * GB_SECOND, false};
    gbd_batch_outlook slow = quick;
    gbd_batch_outlook unknown = quick;
    slow.first.ns = GB_MS;
    unknown.first.sure = false;
    expect_number(jobs_that_fit(quick, 0, 1), 100);
    expect_number(jobs_that_fit(quick, 0, GB_MIB / 8), 8);
    expect_number(jobs_that_fit(slow, 0, 1), 2);
    expect_number(jobs_that_fit(slow, 100 * GB_MS, 1), 32);
    expect_number(jobs_that_fit(unknown, 0, 1), 0);
    slow.free_slots = 2;
    slow.queued_ns = 10 * GB_MS;
    expect_number(jobs_that_fit(slow, 100 * GB_MS, 1), 5);
}

Test(fairness, priority_comes_first_and_then_the_least_served)
{
    gbd_claim light = {0};
    gbd_claim heavy = {0};
    gbd_share_charge(&heavy.kernel, GB_SECOND, 100 * GB_SECOND);
    gbd_share_charge(&light.kernel, GB_MS, 101 * GB_SECOND);
    expect(gbd_claim_beats(&light, &heavy) && !gbd_claim_beats(&heavy, &light));
    gbd_share_charge(&light.kernel, GB_MS, 200 * GB_SECOND);
    expect(gbd_claim_beats(&heavy, &light)); /* old use has faded */
    light.priority = 1;
    expect(gbd_claim_beats(&light, &heavy));
}

Test(roles, root_the_daemons_user_and_the_admin_group_are_admin)
{
    struct gbd_admin_group none = {0};
    struct gbd_admin_group group = {true, 50, (uid_t[]){1001}, 1};
    expect(gbd_role_of(&none, 900, 0, 7) == GBD_ROLE_ADMIN);
    expect(gbd_role_of(&none, 900, 900, 7) == GBD_ROLE_ADMIN);
    expect(gbd_role_of(&none, 900, 1000, 0) == GBD_ROLE_RUN);
    expect(gbd_role_of(&group, 900, 1000, 50) == GBD_ROLE_ADMIN);
    expect(gbd_role_of(&group, 900, 1001, 7) == GBD_ROLE_ADMIN);
    expect(gbd_role_of(&group, 900, 1002, 7) == GBD_ROLE_RUN);
}

Test(resends, one_that_crosses_its_reply_counts_once_the_peer_has_resent)
{
    gbd_resend_filter filter = {0};
    gb_route route = gb_route_of(5);
    gbd_resend_begin(&filter, &route);
    gbd_resend_end(&filter, &route);
    expect(!gbd_resend_is_repeat(&filter, &route));
    gbd_resend_begin(&filter, &route);
    expect(gbd_resend_is_repeat(&filter, &route));
    gbd_resend_end(&filter, &route);
    expect(gbd_resend_is_repeat(&filter, &route));
    gbd_resend_free(&filter);
}

Test(placement, a_choice_names_the_devices_that_only_their_load_tells_apart)
{
    static const struct {
        const char *criteria;
        uint64_t equals;
    } CASES[] = {{"", 0x3}, {"device=cuda:1", 0x2}, {"prefer_gpu=no", 0x4}, {"require=fp1", 0}};
    for (size_t i = 0; i < GB_COUNT(CASES); i++) {
        gb_criteria criteria = criteria_of(CASES[i].criteria);
        gbd_placement_query query = {candidates, GB_COUNT(candidates), &criteria, &history};
        expect_number(gbd_place(&query).equals, CASES[i].equals);
    }
}

Test(pace, expects_a_launch_to_be_brief_only_near_one_that_was)
{
    gb_pace pace = {0};
    expect(!gb_pace_expects_brief(&pace, 1, 1, 0));
    gb_pace_learn(&pace, 1000, 5 * GB_US, false, 0);
    gb_pace_learn(&pace, 1000000, GB_SECOND, false, 0);
    expect(gb_pace_expects_brief(&pace, 10, 1, 0) && gb_pace_expects_brief(&pace, 1999, 4, 0));
    expect(!gb_pace_expects_brief(&pace, 2000, 1, 0) && !gb_pace_expects_brief(&pace, 1000, 5, 0));
}

Test(pace, a_wrong_guess_is_not_repeated_soon)
{
    gb_pace pace = {0};
    gb_pace_learn(&pace, 1000, 5 * GB_US, false, 0);
    gb_pace_learn(&pace, 1000, GB_MS, true, 0);
    expect(!gb_pace_expects_brief(&pace, 1000, 1, GB_SECOND));
    gb_pace_learn(&pace, 1000, 5 * GB_US, false, GB_MS);
    expect(!gb_pace_expects_brief(&pace, 1000, 1, 63 * GB_MS));
    expect(gb_pace_expects_brief(&pace, 1000, 1, 64 * GB_MS));
}

Test(meters, a_value_on_a_bound_is_in_that_bounds_bucket)
{
    const gbd_scale scales[] = {GBD_TIME_SCALE, GBD_COUNT_SCALE};
    for (size_t s = 0; s < GB_COUNT(scales); s++) {
        gbd_histogram histogram = {0};
        gbd_observe(&histogram, scales[s], 0);
        gbd_observe(&histogram, scales[s], UINT64_MAX);
        for (unsigned i = 0; i < GBD_BUCKETS; i++) {
            gbd_observe(&histogram, scales[s], scales[s].unit << (scales[s].shift * i));
            expect_number(histogram.buckets[i], 2);
            gbd_observe(&histogram, scales[s], (scales[s].unit << (scales[s].shift * i)) + 1);
        }
        expect_number(histogram.buckets[GBD_BUCKETS], 2);
    }
}
