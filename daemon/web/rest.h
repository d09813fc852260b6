/* What the paths and bodies of HTTP mean. */
#pragma once

#include <stdio.h>

#include "daemon/web/errand.h"

typedef struct gbd_rest {
    gbd_errand errand;

    /* Set by gbd_rest_route. */
    bool is_metrics;
    char model[128], version[32];
    /* Set by the door: the length of the JSON that raw tensors follow, or 0 if there are none. */
    uint64_t json_size;

    /* For the response. */
    bool all_binary;
    struct gbd_wish {
        const char *output;
        bool is_binary;
    } * wishes;
    size_t wish_count;
    size_t answer_json_size; /* as `json_size` */
    const char *content_type;
    bool is_negative; /* the answer to whether something is live or ready */
} gbd_rest;

/* Sets the errand's procedure. UNIMPLEMENTED for a known path with another method. */
gb_status gbd_rest_route(gbd_rest *rest, bool is_post, const char *path, gb_error *err);

gbd_errand_fn gbd_rest_decode, gbd_rest_encode;

/* Writes the body for an error, in place of any other. Returns the HTTP status. */
int gbd_rest_explain(gbd_rest *rest, const gb_error *err);

/* tensors.c: the JSON of an inference, with the binary tensor extension. */
gb_status gbd_tensors_decode(gbd_rest *rest, gb_error *err);
void gbd_tensors_encode(gbd_rest *rest, FILE *out);
