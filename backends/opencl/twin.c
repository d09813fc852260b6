/* PoCL's CPU device hands each launch to a pool of threads, and waking those takes longer than a
 * small kernel runs. PoCL has a second driver, which runs the same machine code on the calling
 * thread. That device is the twin: a device, its slot and its programs each have one, and brief
 * launches go there. Nothing here is needed for a right result, so what fails is done without. */
#include <stdlib.h>

#include "backends/opencl/slot.h"
#include "base/text.h"

bool gb_cl_ask_for_twin(const gb_device_facts *facts)
{
    /* The drivers were renamed in PoCL 4. An operator's own choice stands. */
    const char *both = gb_text_after(facts->name, "pthread-") ? "pthread basic"
                       : gb_text_after(facts->name, "cpu-")   ? "cpu cpu-minimal"
                                                              : NULL;
    return both && facts->unified && !gb_text_after(facts->name, "cpu-tbb") &&
           !getenv("POCL_DEVICES") && setenv("POCL_DEVICES", both, 1) == 0;
}

bool gb_cl_is_twin(const char *name)
{
    return gb_text_after(name, "basic-") || gb_text_after(name, "cpu-minimal-");
}

/* What PoCL writes in a binary for a device: a hash of the end of its version. */
static uint64_t stamp_of(const gb_device *device)
{
    char version[256] = "";
    clGetDeviceInfo(device->id, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    const char *last_word = strrchr(version, ' ');
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *c = last_word ? last_word + 1 : ""; *c; c++)
        hash = hash * UINT64_C(0x100000001b3) ^ (unsigned char)*c;
    return hash;
}

/* Before version 6, PoCL stamps the two drivers' binaries differently, and differs in nothing else.
 * Changing the stamp saves compiling every kernel twice. */
void gb_cl_stamp_for_twin(const gb_device *device, unsigned char *code, size_t size)
{
    enum {
        STAMP_AT = 8
    };
    uint64_t own = stamp_of(device);
    uint64_t twins = stamp_of(device->twin);
    if (size >= STAMP_AT + sizeof own && memcmp(code + STAMP_AT, &own, sizeof own) == 0)
        memcpy(code + STAMP_AT, &twins, sizeof twins);
}

uint64_t gb_cl_bulk(const gb_launch *launch)
{
    uint64_t bulk = gb_shape_elements(launch->geometry.threads, 3);
    for (unsigned i = 0; i < launch->descriptor->param_count; i++)
        bulk = gb_add_saturating(bulk, launch->args[i].range.size);
    return bulk;
}

bool gb_cl_suits_twin(const gb_slot *slot, const gb_launch *launch, const size_t group[3])
{
    if (!slot->twin || !launch->program->twin || slot->has_work)
        return false;
    uint64_t groups =
        gb_shape_elements(launch->geometry.threads, 3) / group[0] / group[1] / group[2];
    return gb_pace_expects_brief(&launch->program->pace, gb_cl_bulk(launch),
                                 GB_MIN(groups, slot->device->compute_units), gb_now());
}
