#include "daemon/web/rest.h"

#include <stdlib.h>

#include "base/text.h"
#include "daemon/web/metrics.h"
#include "daemon/web/models.h"
#include "proto/json.h"

static gb_status nothing_to_ask(gbd_errand *e, gb_error *err)
{
    (void)e;
    (void)err;
    return GB_OK;
}

/* Copies a segment of a path, and returns what follows it. */
static const char *take_segment(const char *path, char *to, size_t size)
{
    size_t length = strcspn(path, "/");
    gb_text_copy(to, GB_MIN(length + 1, size), path);
    return path + length;
}

gb_status gbd_rest_route(gbd_rest *rest, bool is_post, const char *path, gb_error *err)
{
    static const struct route {
        const char *path; /* after "/v2/models/NAME", for a method of a model */
        const char *method;
        bool is_post;
    } ROUTES[] = {
        {"/infer", "ModelInfer", true},
        {"", "ModelMetadata", false},
        {"/ready", "ModelReady", false},
        {"/config", "ModelConfig", false},
        {"/v2", "ServerMetadata", false},
        {"/v2/health/live", "ServerLive", false},
        {"/v2/health/ready", "ServerReady", false},
        {"/livez", "ServerLive", false},
        {"/healthz", "ServerLive", false},
        {"/readyz", "ServerReady", false},
        {"/v2/repository/index", "RepositoryIndex", true},
        {"/metrics", "", false},
    };
    const char *model = gb_text_after(path, "/v2/models/");
    const char *end = model ? take_segment(model, rest->model, sizeof rest->model) : path;
    const char *version = model ? gb_text_after(end, "/versions/") : NULL;
    end = version ? take_segment(version, rest->version, sizeof rest->version) : end;
    for (const struct route *route = ROUTES; route < ROUTES + GB_COUNT(ROUTES); route++) {
        if (strcmp(end, route->path) != 0 || !model != !gb_text_after(route->method, "Model"))
            continue;
        if (is_post != route->is_post)
            return gb_fail(err, GB_UNIMPLEMENTED, "this path takes %s",
                           route->is_post ? "POST" : "GET");
        rest->is_metrics = !gbd_models_procedure(route->method, &rest->errand.procedure);
        if (rest->is_metrics)
            rest->errand.procedure = (gbd_procedure){.begin = nothing_to_ask};
        return GB_OK;
    }
    return gb_fail(err, GB_NOT_FOUND, "there is nothing at %.80s", path);
}

gb_status gbd_rest_decode(gbd_errand *e, gb_error *err)
{
    gbd_rest *rest = GB_OWNER(e, gbd_rest, errand);
    const ProtobufCMessageDescriptor *type = e->procedure.input_type;
    if (rest->is_metrics)
        return GB_OK;
    if (!(e->input = gb_wire_new(&e->call.request_arena, type)))
        return gb_out_of_memory(err);
    /* Each request about a model starts with its name and version. */
    for (unsigned i = 0; gb_text_after(type->short_name, "Model") && i < 2; i++) {
        char *text = i ? rest->version : rest->model;
        memcpy((char *)e->input + type->fields[i].offset, &text, sizeof text);
    }
    if (type == &oip__repository_index_request__descriptor && e->body.size)
        ((Oip__RepositoryIndexRequest *)e->input)->ready =
            memmem(e->body.data, e->body.size, "true", 4) != NULL;
    return type == &oip__model_infer_request__descriptor ? gbd_tensors_decode(rest, err) : GB_OK;
}

static void write_answer(gbd_rest *rest, FILE *out)
{
    const ProtobufCMessage *answer = rest->errand.output;
    const ProtobufCMessageDescriptor *type = answer->descriptor;
    const ProtobufCFieldDescriptor *first = type->fields;
    rest->is_negative =
        first->type == PROTOBUF_C_TYPE_BOOL &&
        !*(const protobuf_c_boolean *)(const void *)((const char *)answer + first->offset);
    if (type == &oip__model_infer_response__descriptor)
        gbd_tensors_encode(rest, out);
    else if (type->n_fields == 1 && first->type == PROTOBUF_C_TYPE_MESSAGE)
        gb_json_field(out, answer, first); /* a configuration or an index stands bare */
    else
        gb_json_message(out, answer);
}

static FILE *open_body(gbd_rest *rest, char **text, size_t *size)
{
    gb_vec_free(&rest->errand.encoded);
    rest->content_type = "application/json";
    rest->answer_json_size = 0;
    return open_memstream(text, size);
}

static bool close_body(gbd_rest *rest, FILE *out, char **text, const size_t *size)
{
    bool whole = !ferror(out);
    whole &= fclose(out) == 0;
    rest->errand.encoded = (gb_vec){*text, whole ? *size : 0, *size, false};
    return whole;
}

gb_status gbd_rest_encode(gbd_errand *e, gb_error *err)
{
    gbd_rest *rest = GB_OWNER(e, gbd_rest, errand);
    char *text;
    size_t size;
    FILE *out = open_body(rest, &text, &size);
    if (!out)
        return gb_out_of_memory(err);
    if (rest->is_metrics) { /* with no arrays in it, this is on the loop */
        rest->content_type = "text/plain; version=0.0.4";
        gbd_metrics_write(out);
    } else {
        write_answer(rest, out);
    }
    return close_body(rest, out, &text, &size) ? GB_OK : gb_out_of_memory(err);
}

int gbd_rest_explain(gbd_rest *rest, const gb_error *err)
{
    static const int STATUSES[GB_UNAUTHENTICATED + 1] = {
        [GB_CANCELLED] = 499,    [GB_INVALID_ARGUMENT] = 400,  [GB_DEADLINE_EXCEEDED] = 504,
        [GB_NOT_FOUND] = 404,    [GB_PERMISSION_DENIED] = 403, [GB_RESOURCE_EXHAUSTED] = 429,
        [GB_OUT_OF_RANGE] = 400, [GB_UNIMPLEMENTED] = 405,     [GB_FAILED_PRECONDITION] = 400,
        [GB_UNAVAILABLE] = 503,  [GB_UNAUTHENTICATED] = 401,
    };
    char *text;
    size_t size;
    FILE *out = open_body(rest, &text, &size);
    if (out) {
        fputs("{\"error\":", out);
        gb_json_string(out, err->message);
        fprintf(out, ",\"code\":\"%s\",\"retryable\":%s", gb_status_name(err->code),
                err->retryable ? "true" : "false");
        if (gb_text_is_set(rest->errand.log)) {
            fputs(",\"log\":", out);
            gb_json_string(out, rest->errand.log);
        }
        fputs("}\n", out);
        close_body(rest, out, &text, &size);
    }
    return err->code == GB_RESOURCE_EXHAUSTED && !err->retryable ? 413
           : STATUSES[err->code]                                 ? STATUSES[err->code]
                                                                 : 500;
}
