#include "backends/cuda/staging.h"

#define CHUNK_SIZE (2 * GB_MIB)

typedef struct gb_staging_chunk chunk;

typedef struct download {
    char *host;
    const char *pinned;
    size_t size;
} download;

gb_status gb_staging_open(gb_staging *staging, cudaStream_t stream, gb_error *err)
{
    void *pinned;
    *staging = (gb_staging){.stream = stream};
    GB_CUDA_TRY(cudaHostAlloc(&pinned, GB_STAGING_CHUNKS * CHUNK_SIZE, cudaHostAllocDefault),
                "pin memory", err);
    for (size_t i = 0; i < GB_STAGING_CHUNKS; i++) {
        staging->chunks[i].pinned = (char *)pinned + i * CHUNK_SIZE;
        GB_CUDA_TRY(cudaEventCreateWithFlags(&staging->chunks[i].passed, cudaEventDisableTiming),
                    "create an event", err);
    }
    return GB_OK;
}

static void empty(chunk *self, bool deliver)
{
    const download *downloads = self->downloads.data;
    for (size_t i = 0; deliver && i < self->downloads.size / sizeof *downloads; i++)
        memcpy(downloads[i].host, downloads[i].pinned, downloads[i].size);
    gb_vec_clear(&self->downloads);
    self->used = 0;
}

/* Takes up to `*size` pinned bytes from the current chunk, moving on to the next if it is full. */
static gb_status take(gb_staging *staging, size_t *size, char **pinned, gb_error *err)
{
    chunk *self = &staging->chunks[staging->current];
    if (self->used == CHUNK_SIZE) {
        GB_CUDA_TRY(cudaEventRecord(self->passed, staging->stream), "copy an array", err);
        staging->current = (staging->current + 1) % GB_STAGING_CHUNKS;
        self = &staging->chunks[staging->current];
        if (self->used)
            GB_CUDA_TRY(cudaEventSynchronize(self->passed), "copy an array", err);
        empty(self, true);
    }
    *size = GB_MIN(*size, CHUNK_SIZE - self->used);
    *pinned = self->pinned + self->used;
    self->used += gb_round_up(*size, 256);
    return GB_OK;
}

gb_status gb_staging_upload(gb_staging *staging, char *device, const char *host, size_t size,
                            gb_error *err)
{
    for (size_t done = 0, part; done < size; done += part) {
        char *pinned;
        part = size - done;
        GB_TRY(take(staging, &part, &pinned, err));
        memcpy(pinned, host + done, part);
        GB_CUDA_TRY(
            cudaMemcpyAsync(device + done, pinned, part, cudaMemcpyHostToDevice, staging->stream),
            "copy to the device", err);
    }
    return GB_OK;
}

gb_status gb_staging_download(gb_staging *staging, char *host, const char *device, size_t size,
                              gb_error *err)
{
    for (size_t done = 0, part; done < size; done += part) {
        char *pinned;
        part = size - done;
        GB_TRY(take(staging, &part, &pinned, err));
        download *pending =
            gb_vec_extend(&staging->chunks[staging->current].downloads, sizeof *pending);
        if (!pending)
            return gb_out_of_memory(err);
        pending->host = host + done;
        pending->pinned = pinned;
        pending->size = part;
        GB_CUDA_TRY(
            cudaMemcpyAsync(pinned, device + done, part, cudaMemcpyDeviceToHost, staging->stream),
            "copy from the device", err);
    }
    return GB_OK;
}

gb_status gb_staging_finish(gb_staging *staging, gb_error *err)
{
    cudaError_t result = cudaStreamSynchronize(staging->stream);
    for (unsigned age = 1; age <= GB_STAGING_CHUNKS; age++)
        empty(&staging->chunks[(staging->current + age) % GB_STAGING_CHUNKS],
              result == cudaSuccess);
    return gb_cuda_check(result, "wait for the device", err);
}
