/* The OpenCL backend again, for Oclgrind: a simulator that checks each access of a kernel.
 *
 * It registers with no ICD loader, and tells what it finds only in a log. So this module points the
 * loader at it, and turns what a dispatch has added to that log into the dispatch's error. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backends/opencl/slot.h"
#include "base/text.h"

static int findings = -1;
static off_t findings_read;

static gb_status find_oclgrind(gb_error *err)
{
    const char *places[] = {getenv("GPUBRIDGE_OCLGRIND"), "/usr/lib/oclgrind/liboclgrind-rt-icd.so",
                            "/usr/lib64/liboclgrind-rt-icd.so",
                            "/usr/local/lib/liboclgrind-rt-icd.so"};
    for (size_t i = !places[0]; i < (places[0] ? 1 : GB_COUNT(places)); i++) {
        if (access(places[i], R_OK) == 0) {
            setenv("OCL_ICD_VENDORS", places[i], 1);
            unsetenv("OCL_ICD_FILENAMES");
            return GB_OK;
        }
    }
    return gb_fail(err, GB_UNAVAILABLE, "Oclgrind, which 'cpu-debugging' takes, is not installed");
}

static gb_status probe(gb_vec *list, gb_error *err)
{
    GB_TRY(find_oclgrind(err));
    return gb_cl_probe(list, err);
}

static gb_status open_device(const gb_device_facts *facts, gb_device **device, gb_error *err)
{
    GB_TRY(find_oclgrind(err));
    char path[32];
    if ((findings = memfd_create("oclgrind-log", MFD_CLOEXEC)) < 0)
        return gb_out_of_memory(err);
    snprintf(path, sizeof path, "/proc/self/fd/%d", findings);
    setenv("OCLGRIND_LOG", path, 1);
    setenv("OCLGRIND_DATA_RACES", "1", 1);
    setenv("OCLGRIND_MAX_ERRORS", "2000000000", 1); /* it counts over the life of the process */
    return gb_cl_open(facts, device, err);
}

/* The first finding's headline, and each place that it names. */
static void summarize(char *report, gb_error *err)
{
    char *rest = gb_text_trim(report);
    const char *headline = strsep(&rest, "\n");
    gb_error_format(err,
                    gb_text_after(headline, "Invalid") ? GB_OUT_OF_RANGE : GB_FAILED_PRECONDITION,
                    false, "Oclgrind: %s", headline);
    for (char *line; (line = strsep(&rest, "\n")) && (!*line || gb_is_blank(*line));) {
        const char *place = gb_text_after(gb_text_trim(line), "At line ");
        if (place)
            gb_error_append(err, "; at line %.*s",
                            (int)strlen(place) - gb_text_ends_with(place, ":"), place);
    }
}

static gb_status finish(gb_slot *slot, uint64_t *launch_ns, gb_error *err)
{
    GB_TRY(gb_cl_finish(slot, launch_ns, err));
    char report[4096];
    ssize_t size = pread(findings, report, sizeof report - 1, findings_read);
    if (size <= 0)
        return GB_OK;
    report[size] = '\0';
    findings_read = lseek(findings, 0, SEEK_END);
    fallocate(findings, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, findings_read);
    summarize(report, err);
    return err->code;
}

const gb_backend gb_backend_table = {
    GB_CL_COMMON_ENTRIES,
    .probe = probe,
    .open = open_device,
    .finish = finish,
};
