#include "daemon/catalog/change.h"

#include <stdlib.h>

#include "base/text.h"
#include "daemon/catalog/rollout.h"
#include "daemon/catalog/store.h"

struct gbd_change {
    gb_list link;
    gbd_change_request request;
    char id[96];
    gbd_task turn;
    gbd_rollout rollout;
    gbd_chore write;
    bool writing;
    gb_error outcome;
};

static gb_list changes = {&changes, &changes};

static gbd_change *first_for(const char *id)
{
    gb_list_each (change, &changes, gbd_change, link)
        if (strcmp(change->id, id) == 0)
            return change;
    return NULL;
}

static void begin(gbd_task *task);

static void free_change(gbd_change *change)
{
    bool was_first = first_for(change->id) == change;
    gb_list_remove(&change->link);
    gbd_change *next = first_for(change->id);
    if (was_first && next)
        gbd_defer(&next->turn, begin);
    gbd_undefer(&change->turn);
    gbd_rollout_close(&change->rollout);
    gbd_kernel_release(change->request.kernel);
    gbd_client_release(change->request.client);
    free(change);
}

static void finish(gbd_change *change, const char *log)
{
    if (change->request.done)
        change->request.done(change->request.context,
                             change->outcome.code == GB_OK ? NULL : &change->outcome, log);
    free_change(change);
}

static void take_effect(gbd_chore *chore)
{
    gbd_change *change = GB_OWNER(chore, gbd_change, write);
    const gbd_change_request *request = &change->request;
    change->writing = false;
    if (change->outcome.code == GB_OK && request->kernel)
        gbd_catalog_put(request->kernel, request->origin, &change->outcome);
    else if (change->outcome.code == GB_OK)
        gbd_catalog_drop(change->id, request->origin);
    if (change->outcome.code == GB_OK)
        gbd_log(GBD_INFO, "%s %s the kernel %s", request->client->principal->name,
                request->kernel ? "added" : "removed", change->id);
    finish(change, NULL);
}

static void write_store(gbd_chore *chore)
{
    gbd_change *change = GB_OWNER(chore, gbd_change, write);
    if (change->request.kernel)
        gbd_store_write(change->request.kernel, &change->outcome);
    else
        gbd_store_remove(change->id, &change->outcome);
}

static void commit(gbd_change *change)
{
    change->writing = true;
    if (change->request.origin == GBD_ADDED)
        gbd_chore_start(&change->write, GBD_SLOW, write_store, take_effect);
    else
        take_effect(&change->write);
}

static void on_built(gbd_rollout *rollout)
{
    gbd_change *change = GB_OWNER(rollout, gbd_change, rollout);
    const char *log;
    if (gbd_rollout_outcome(rollout, &log, &change->outcome) == GB_OK)
        commit(change);
    else
        finish(change, log);
}

static gb_status check_removal(const gbd_change *change, gb_error *err)
{
    const gbd_entry *entry = gbd_catalog_find(change->id, err);
    if (!entry)
        return GB_NOT_FOUND;
    if (!entry->versions[change->request.origin])
        return gb_fail(err, GB_FAILED_PRECONDITION, "%s cannot be removed: it %s", change->id,
                       entry->versions[GBD_FROM_FOLDER]
                           ? "is from a folder, so delete its file and reload"
                           : "is built in");
    return GB_OK;
}

static void begin(gbd_task *task)
{
    gbd_change *change = GB_OWNER(task, gbd_change, turn);
    gbd_change_request *request = &change->request;
    gb_error *err = &change->outcome;
    if (!request->kernel && check_removal(change, err) == GB_OK)
        commit(change);
    else if (!request->kernel || gbd_catalog_link(&request->kernel, err) ||
             gbd_catalog_enrol(request->kernel, err) ||
             gbd_rollout_start(&change->rollout, GBD_JOB_BUILD, request->kernel, request->client,
                               on_built, err))
        finish(change, NULL);
}

gbd_change *gbd_change_start(const gbd_change_request *request)
{
    gbd_change *change = calloc(1, sizeof *change);
    if (!change)
        return NULL;
    change->request = *request;
    gbd_client_retain(request->client);
    if (request->kernel)
        gbd_kernel_retain(request->kernel);
    gb_text_copy(change->id, sizeof change->id,
                 request->kernel ? request->kernel->descriptor.id : request->id);
    if (!first_for(change->id))
        gbd_defer(&change->turn, begin);
    gb_list_append(&changes, &change->link);
    return change;
}

void gbd_change_abandon(gbd_change *change)
{
    change->request.done = NULL;
    if (!change->writing)
        free_change(change);
}

static void log_outcome(void *context, const gb_error *err, const char *log)
{
    (void)context;
    if (err)
        gbd_log(GBD_ERROR, "a kernel from a folder stays as it was: %s%s%s", err->message,
                log ? ": " : "", log ? log : "");
}

static bool has_id(gbd_kernel *const *kernels, size_t count, const char *id)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(kernels[i]->descriptor.id, id) == 0)
            return true;
    return false;
}

static bool is_current(const gbd_kernel *kernel)
{
    const gbd_entry *entry = gbd_catalog_find(kernel->descriptor.id, NULL);
    const gbd_kernel *current = entry ? entry->versions[GBD_FROM_FOLDER] : NULL;
    return current && memcmp(&current->hash, &kernel->hash, sizeof kernel->hash) == 0 &&
           !first_for(kernel->descriptor.id);
}

void gbd_change_folders(gbd_reading *reading)
{
    gbd_change_request request = {
        .origin = GBD_FROM_FOLDER, .client = gbd_client_internal(), .done = log_outcome};
    size_t count;
    size_t entry_count;
    gbd_kernel **kernels = gbd_reading_kernels(reading, &count);
    const gbd_entry *entries = gbd_catalog_entries(&entry_count);
    /* A file that could not be read may be the one whose kernel seems to be gone. */
    for (size_t i = 0; !reading->failures && i < entry_count; i++) {
        const gbd_kernel *old = entries[i].versions[GBD_FROM_FOLDER];
        request.id = old ? old->descriptor.id : NULL;
        if (old && !has_id(kernels, count, request.id))
            gbd_change_start(&request);
    }
    for (size_t i = 0; i < count; i++) {
        request.kernel = kernels[i];
        if (!is_current(kernels[i]))
            gbd_change_start(&request);
    }
    gbd_reading_free(reading);
}

bool gbd_changes_stop(void)
{
    gb_list_each (change, &changes, gbd_change, link)
        gbd_change_abandon(change);
    return gb_list_empty(&changes);
}
