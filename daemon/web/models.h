/* The Open Inference Protocol, in its protobuf messages. Each kernel and stored graph is a model.
 */
#pragma once

#include "daemon/sched/actor.h"
#include "daemon/web/errand.h"
#include "inference.pb-c.h"

#define GBD_MODEL_VERSION "1"

/* By the name of a method of GRPCInferenceService. False if there is none. */
bool gbd_models_procedure(const char *name, gbd_procedure *procedure);

gb_status gbd_model_find(const char *name, const char *version, gbd_kernel **kernel, gb_error *err);

/* Such as "FP32". */
const char *gbd_datatype_name(gb_type type);
gb_status gbd_datatype_named(const char *name, gb_type *type, gb_error *err);

/* infer.c */
gbd_errand_fn gbd_infer_begin, gbd_infer_conclude;
