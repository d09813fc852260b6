#include "daemon/sched/residency.h"

#include "daemon/sched/crew.h"
#include "daemon/sched/scheduler.h"

/* The buffers that have memory on any device. */
static gb_list residents = {&residents, &residents};

static void set_writer(gbd_buffer *buffer, gbd_kernel *kernel)
{
    gbd_kernel *old = buffer->writer;
    buffer->writer = kernel ? gbd_kernel_retain(kernel) : NULL;
    gbd_kernel_release(old);
}

static void forget_copies(gbd_buffer *buffer, uint64_t devices)
{
    buffer->allocated_on &= ~devices;
    buffer->valid_on &= ~devices;
    if (!buffer->allocated_on)
        gb_list_remove(&buffer->resident);
}

static void evict(gbd_buffer *buffer, uint64_t devices)
{
    for (unsigned i = 0; i < gbd_device_count(); i++)
        if (buffer->allocated_on & devices & gb_bit(i))
            gb_list_each (member, &gbd_device_at(i)->crew, gbd_member, link)
                gbd_worker_evict(&member->worker, buffer->id);
    forget_copies(buffer, devices);
}

void gbd_residency_drop(gbd_buffer *buffer)
{
    evict(buffer, UINT64_MAX);
    set_writer(buffer, NULL);
}

static void lose(gbd_buffer *buffer)
{
    buffer->lost = true;
    buffer->rewritten = 0;
    buffer->valid_on = 0;
    set_writer(buffer, NULL);
}

static void note_rewritten(gbd_buffer *buffer, uint64_t offset, uint64_t size)
{
    if (buffer->lost && offset <= buffer->rewritten)
        buffer->rewritten = GB_MAX(buffer->rewritten, offset + size);
    buffer->lost = buffer->lost && buffer->rewritten < buffer->host.size;
}

void gbd_residency_host_written(gbd_buffer *buffer, uint64_t offset, uint64_t size)
{
    buffer->valid_on = 0;
    set_writer(buffer, NULL);
    note_rewritten(buffer, offset, size);
}

static void on_host_ready(gbd_task *task)
{
    gbd_host_wait *wait = GB_OWNER(task, gbd_host_wait, task);
    wait->ready(wait);
}

static void end_fetch(gbd_buffer *buffer, bool fetched)
{
    if (fetched)
        set_writer(buffer, NULL);
    else if (!gbd_host_is_current(buffer))
        lose(buffer);
    buffer->fetch = NULL;
    while (!gb_list_empty(&buffer->awaiting_host)) {
        gbd_task *task = GB_OWNER(gb_list_shift(&buffer->awaiting_host), gbd_task, link);
        gbd_defer(task, on_host_ready);
    }
}

static void on_fetch_ended(gbd_job *job)
{
    end_fetch(job->arrays[0].access.buffer, job->code == GB_OK);
    gbd_job_release(job);
}

void gbd_residency_fetch(gbd_buffer *buffer, gbd_host_wait *wait, void (*ready)(gbd_host_wait *))
{
    wait->ready = ready;
    gb_list_append(&buffer->awaiting_host, &wait->task.link);
    if (buffer->fetch)
        return;
    /* A dispatch belongs to a kernel, and the one that wrote the buffer is loaded where it is. */
    gbd_job *job = buffer->fetch =
        gbd_job_new(GBD_JOB_FETCH, buffer->writer, gbd_client_internal());
    if (!job) {
        end_fetch(buffer, false);
        return;
    }
    job->device = gbd_device_at((unsigned)__builtin_ctzll(buffer->valid_on));
    job->priority = INT32_MAX;
    job->uses_buffers = true;
    job->ended = on_fetch_ended;
    job->arrays[0].access.buffer = gbd_buffer_retain(buffer);
    /* It joins the hold of whoever asked, and keeps the next user out even if they give up. */
    gbd_hold_join(&job->hold, &job->arrays[0].access);
    gbd_submit(job);
}

uint64_t gbd_residency_holders(const gbd_job *job)
{
    const gbd_buffer *largest = NULL;
    for (const gbd_access *access = job->hold.accesses; access; access = access->next)
        if (access->buffer->valid_on &&
            (!largest || access->buffer->host.size > largest->host.size))
            largest = access->buffer;
    /* A published buffer goes to every device that needs it, or one device would get all the work.
     */
    return largest && largest->kind != GBD_PUBLISHED ? largest->valid_on : 0;
}

static void on_job_can_go(gbd_host_wait *wait)
{
    gbd_resume(GB_OWNER(wait, gbd_job, host_wait));
}

bool gbd_residency_prepare(gbd_job *job)
{
    const gb_descriptor *d = &job->kernel->descriptor;
    for (unsigned i = 0; i < d->param_count; i++) {
        gbd_buffer *buffer = job->arrays[i].access.buffer;
        bool replaces = buffer && job->kind == GBD_JOB_RUN && d->params[i].use == GB_USE_OUT &&
                        !job->arrays[i].as_is && job->binding.words[i] == buffer->host.size;
        if (!buffer || (replaces && !buffer->fetch))
            continue;
        gb_error err;
        if (gbd_buffer_check(buffer, &err) != GB_OK) {
            gbd_job_end(job, &err);
            return false;
        }
        if (!gbd_host_is_current(buffer) && !(buffer->valid_on & gb_bit(job->device->index))) {
            gbd_device_unburden(job);
            gbd_residency_fetch(buffer, &job->host_wait, on_job_can_go);
            return false;
        }
    }
    return true;
}

bool gbd_residency_claim(gbd_buffer *buffer, const gbd_device *device)
{
    if (!buffer->allocated_on)
        gb_list_append(&residents, &buffer->resident);
    buffer->allocated_on |= gb_bit(device->index);
    return !(buffer->valid_on & gb_bit(device->index));
}

void gbd_residency_settle(gbd_job *job)
{
    gbd_undefer(&job->host_wait.task);
    for (unsigned i = 0;
         job->kind == GBD_JOB_RUN && job->was_dispatched && i < job->kernel->descriptor.param_count;
         i++) {
        const gbd_array *array = &job->arrays[i];
        gbd_buffer *buffer = array->access.buffer;
        uint64_t device = gb_bit(job->device->index);
        if (!buffer)
            continue;
        if (job->code != GB_OK) {
            if (array->access.writes)
                lose(buffer);
        } else if (!array->access.writes) {
            buffer->valid_on |= buffer->allocated_on & device;
        } else if (gbd_resides_on(buffer, job->device)) {
            buffer->valid_on = device;
            set_writer(buffer, job->kernel);
            note_rewritten(buffer, array->offset, job->binding.words[i]);
        } else {
            gbd_residency_host_written(buffer, array->offset, job->binding.words[i]);
        }
    }
}

void gbd_residency_make_room(const gbd_device *device)
{
    gb_list_each (buffer, &residents, gbd_buffer, resident)
        if (!buffer->users &&
            (gbd_host_is_current(buffer) || !(buffer->valid_on & gb_bit(device->index))))
            evict(buffer, gb_bit(device->index));
}

static bool is_only_on(const gbd_buffer *buffer, const gbd_device *device)
{
    return !gbd_host_is_current(buffer) && buffer->valid_on == gb_bit(device->index);
}

bool gbd_residency_forget(const gbd_device *device)
{
    bool any_lost = false;
    gb_list_each (buffer, &residents, gbd_buffer, resident) {
        if (is_only_on(buffer, device)) {
            lose(buffer);
            any_lost = true;
        }
        forget_copies(buffer, gb_bit(device->index));
    }
    return any_lost;
}

bool gbd_residency_holds_sole_copy(const gbd_device *device)
{
    gb_list_each (buffer, &residents, gbd_buffer, resident)
        if (is_only_on(buffer, device))
            return true;
    return false;
}
