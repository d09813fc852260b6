/* What the files of the OpenCL backend share. It needs no more than OpenCL 1.2. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>

#include "backends/backend.h"
#include "backends/opencl/pace.h"

struct gb_device {
    cl_device_id id;
    cl_context context;
    cl_ulong local_size;
    cl_uint compute_units;
    gb_device *twin;  /* see twin.c; may be NULL, here and in a program or a slot */
    bool is_pocl;     /* on the CPU */
    bool is_debugger; /* Oclgrind */
};

struct gb_program {
    cl_program program;
    cl_kernel kernel;
    bool uses_blas;
    size_t required_group[3]; /* by an attribute in the source, or zeros */
    pthread_mutex_t lock;     /* from setting the kernel's arguments until it is enqueued */
    gb_program *twin;
    gb_pace pace; /* kept only with a twin, whose worker has one slot */
};

/* The one translator of OpenCL's errors. Returns GB_OK for CL_SUCCESS. */
gb_status gb_cl_check(cl_int result, const char *action, gb_error *err);

gb_status gb_cl_probe(gb_vec *list, gb_error *err);
gb_status gb_cl_open(const gb_device_facts *facts, gb_device **device, gb_error *err);

gb_status gb_cl_compile(gb_device *device, const gb_source *source, gb_vec *binary, gb_vec *log,
                        gb_error *err);
gb_status gb_cl_load(gb_device *device, const gb_source *source, gb_bytes binary,
                     gb_program **program, gb_error *err);
void gb_cl_unload(gb_program *program);

/* Before the first call of OpenCL. True if PoCL will list just this device and its twin. */
bool gb_cl_ask_for_twin(const gb_device_facts *facts);
bool gb_cl_is_twin(const char *device_name);
void gb_cl_stamp_for_twin(const gb_device *device, unsigned char *code, size_t size);

/* PoCL compiles anew for each work-group size, and left to choose takes a new one for nearly every
 * launch. So a kernel that names none gets the first of these that divides its threads. */
static const unsigned GB_POCL_WIDTHS[] = {64, 8, 1};
