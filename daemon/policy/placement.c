#include "daemon/policy/placement.h"

#include "base/text.h"

/* What can count against an eligible device, the weightiest first. A device's marks are one
 * number, with the weightiest in the highest bit, and the lowest number wins. */
typedef enum mark {
    GPU_ON_LAST_ATTEMPT,
    RESTING,
    LEAVES_KIND,
    FAILED_BEFORE,
    OTHER_DEVICE,
    OTHER_PROVIDER,
    OTHER_BACKEND,
    OTHER_KIND,
    EMULATES,
    SECOND_VIEW,
    LACKS_DATA,
    MARKS,
} mark;

static const char *const MARK_REASONS[MARKS] = {
    [GPU_ON_LAST_ATTEMPT] = "the last attempt goes to a CPU",
    [RESTING] = "it keeps failing, and its breaker is open",
    [LEAVES_KIND] = "a retry stays on the same kind of device",
    [FAILED_BEFORE] = "the job has failed on it",
    [OTHER_DEVICE] = "it is not the preferred device",
    [OTHER_PROVIDER] = "it is not of the preferred provider",
    [OTHER_BACKEND] = "it is not of the preferred backend",
    [OTHER_KIND] = "it is not of the preferred kind",
    [EMULATES] = "it would only emulate CUDA",
    [SECOND_VIEW] = "another backend drives the same hardware more directly",
    [LACKS_DATA] = "the job's buffers are elsewhere",
};

#define BIT(mark) (1U << (MARKS - 1 - (mark)))
#define NAMED_MARKS (BIT(OTHER_DEVICE) | BIT(OTHER_PROVIDER) | BIT(OTHER_BACKEND))
#define PREFERENCE_MARKS (NAMED_MARKS | BIT(OTHER_KIND))

static unsigned mark_if(bool condition, mark which)
{
    return condition ? BIT(which) : 0;
}

static bool names_any(const gb_criteria *c)
{
    return c->device || c->provider || c->backend;
}

static bool wants_gpu(const gb_criteria *c)
{
    return c->prefer_gpu != GB_CHOICE_NO;
}

static unsigned preference_marks(const gb_criteria *c, const gbd_candidate *candidate)
{
    const gb_device_facts *facts = candidate->facts;
    bool other_backend =
        c->backend && (strcmp(c->backend, "cpu") == 0 ? facts->is_gpu != 0
                                                      : strcmp(c->backend, facts->backend) != 0);
    return mark_if(c->device && strcmp(c->device, candidate->id) != 0, OTHER_DEVICE) |
           mark_if(c->provider && strcmp(c->provider, facts->provider) != 0, OTHER_PROVIDER) |
           mark_if(other_backend, OTHER_BACKEND) |
           mark_if((facts->is_gpu != 0) != wants_gpu(c), OTHER_KIND);
}

static bool lists(const gb_names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return true;
    return false;
}

/* A reason is two pieces, so that no text is put together unless somebody asks. */
typedef struct objection {
    const char *text, *detail;
} objection;

static objection hard_objection(const gb_criteria *c, const gbd_candidate *candidate)
{
    const gb_device_facts *facts = candidate->facts;
    if (lists(&c->exclude, candidate->id) || lists(&c->exclude, facts->provider))
        return (objection){"it is excluded", ""};
    if (candidate->unsupported)
        return (objection){candidate->unsupported, ""};
    if (facts->runs_cuda && !candidate->emulates && lists(&c->require, "cuda"))
        return (objection){"it would run native code, not ", "cuda"};
    if (!candidate->implemented)
        return (objection){"the kernel has no implementation for the backend ", facts->backend};
    for (size_t i = 0; i < c->require.count; i++)
        if (!gb_text_has_word(facts->capabilities, c->require.items[i]))
            return (objection){"it lacks ", c->require.items[i]};
    if (c->preset && strcmp(c->preset, "jit") == 0 && !gb_text_has_word(facts->capabilities, "jit"))
        return (objection){"it lacks ", "jit"};
    if (strcmp(facts->provider, "opencl-oclgrind") == 0 && !lists(&c->require, "cpu-debugging") &&
        (!(c->device || c->provider) || (preference_marks(c, candidate) & NAMED_MARKS)))
        return (objection){"it is a debugger, used only when asked for", ""};
    return (objection){0};
}

bool gbd_place_permits(const gb_criteria *criteria, const gbd_candidate *candidate)
{
    return !hard_objection(criteria, candidate).text;
}

static objection object(const gb_criteria *c, const gbd_candidate *candidate)
{
    objection hard = hard_objection(c, candidate);
    if (hard.text || c->fallback != GB_CHOICE_NO)
        return hard;
    unsigned marks = preference_marks(c, candidate);
    const char *wanted = marks & BIT(OTHER_DEVICE)                    ? c->device
                         : marks & BIT(OTHER_PROVIDER)                ? c->provider
                         : marks & BIT(OTHER_BACKEND)                 ? c->backend
                         : !(marks & BIT(OTHER_KIND)) || names_any(c) ? NULL
                         : wants_gpu(c)                               ? "a GPU"
                                                                      : "a CPU";
    return (objection){wanted ? "fallback is off, and it is not " : NULL, wanted};
}

static uint64_t eligible_set(const gbd_placement_query *query)
{
    uint64_t set = 0;
    for (unsigned i = 0; i < query->count; i++)
        if (!object(query->criteria, &query->candidates[i]).text)
            set |= gb_bit(i);
    return set;
}

/* Whether this is OpenCL's view of hardware that CUDA or the CPU backend also offers. */
static bool is_second_view(const gbd_placement_query *query, uint64_t eligible, unsigned device)
{
    const gb_device_facts *facts = query->candidates[device].facts;
    if (!facts->uuid[0] || strcmp(facts->backend, "opencl") != 0)
        return false;
    for (unsigned i = 0; i < query->count; i++) {
        const gb_device_facts *other = query->candidates[i].facts;
        if ((eligible & gb_bit(i)) && strcmp(other->backend, "opencl") != 0 &&
            strcmp(other->uuid, facts->uuid) == 0)
            return true;
    }
    return false;
}

static unsigned marks_of(const gbd_placement_query *query, uint64_t eligible, unsigned device)
{
    const gbd_candidate *candidate = &query->candidates[device];
    const gbd_history *history = query->history;
    bool is_gpu = candidate->facts->is_gpu;
    bool to_cpu = query->last_attempt && history->failed_on_gpu;
    return mark_if(to_cpu && is_gpu, GPU_ON_LAST_ATTEMPT) | mark_if(candidate->resting, RESTING) |
           mark_if(history->failures && is_gpu != history->failed_on_gpu, LEAVES_KIND) |
           mark_if(history->failed_devices & gb_bit(device), FAILED_BEFORE) |
           preference_marks(query->criteria, candidate) | mark_if(candidate->emulates, EMULATES) |
           mark_if(is_second_view(query, eligible, device), SECOND_VIEW) |
           mark_if(!candidate->holds_data, LACKS_DATA);
}

gbd_choice gbd_place(const gbd_placement_query *query)
{
    const gbd_candidate *candidates = query->candidates;
    uint64_t eligible = eligible_set(query);
    int best = -1;
    unsigned best_marks = ~0U;
    unsigned ideal_marks = ~0U; /* of the device that would be chosen if nothing had failed */
    bool ideal_is_gpu = false;
    uint64_t equals = 0;
    for (unsigned i = 0; i < query->count; i++) {
        if (!(eligible & gb_bit(i)))
            continue;
        unsigned marks = marks_of(query, eligible, i);
        if (marks <= best_marks)
            equals = gb_bit(i) | (marks == best_marks ? equals : 0);
        if (best < 0 || marks < best_marks ||
            (marks == best_marks && candidates[i].finish_ns < candidates[best].finish_ns)) {
            best = (int)i;
            best_marks = marks;
        }
        if ((marks & PREFERENCE_MARKS) < ideal_marks) {
            ideal_marks = marks & PREFERENCE_MARKS;
            ideal_is_gpu = candidates[i].facts->is_gpu;
        }
    }
    if (best < 0)
        return (gbd_choice){-1, false};
    bool gpu_failed = ideal_is_gpu || query->history->failed_on_gpu;
    return (gbd_choice){
        best, (best_marks & NAMED_MARKS) || (gpu_failed && !candidates[best].facts->is_gpu),
        equals};
}

static const char *why_chosen(const gbd_placement_query *query, uint64_t eligible, unsigned device)
{
    unsigned marks = marks_of(query, eligible, device);
    if (eligible == gb_bit(device))
        return "it is the only eligible device";
    if (names_any(query->criteria) && !(marks & NAMED_MARKS))
        return "it meets the named preference";
    if (!(marks & BIT(OTHER_KIND)))
        return wants_gpu(query->criteria) ? "GPUs are preferred" : "CPUs are preferred";
    return wants_gpu(query->criteria) ? "no GPU can take the job" : "no CPU can take the job";
}

gbd_reason gbd_place_explain(const gbd_placement_query *query, gbd_choice choice, unsigned device)
{
    objection said = object(query->criteria, &query->candidates[device]);
    gbd_reason reason = {.eligible = !said.text};
    uint64_t eligible = eligible_set(query);
    if (reason.eligible && choice.device == (int)device) {
        said = (objection){"chosen: ", why_chosen(query, eligible, device)};
    } else if (reason.eligible) {
        unsigned differ =
            marks_of(query, eligible, device) ^ marks_of(query, eligible, (unsigned)choice.device);
        said =
            (objection){"passed over: ", differ ? MARK_REASONS[__builtin_clz(differ) - (32 - MARKS)]
                                                : "it would finish no sooner"};
    }
    snprintf(reason.text, sizeof reason.text, "%s%s", said.text, said.detail);
    return reason;
}
