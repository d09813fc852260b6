#include "daemon/web/services.h"

#include "base/text.h"
#include "daemon/service/health.h"
#include "daemon/web/models.h"
#include "descriptor/descriptor.h"
#include "health.pb-c.h"
#include "reflection.pb-c.h"

/* A FileDescriptorSet of each one .proto file, under that file's name and ".set". */
extern const gb_source_file gbd_descriptor_sets[];

#define NATIVE "gpubridge.v1.GpuBridge"
#define INFERENCE "inference.GRPCInferenceService"
#define HEALTH "grpc.health.v1.Health"
#define REFLECTION "grpc.reflection.v1.ServerReflection"

static const struct service {
    const char *name, *file;
} SERVICES[] = {
    {NATIVE, "gpubridge.proto"},
    {INFERENCE, "inference.proto"},
    {HEALTH, "health.proto"},
    {REFLECTION, "reflection.proto"},
};

/* The field of a Request that holds this message. A Reply has the same number for its answer. */
static const ProtobufCFieldDescriptor *field_for(const ProtobufCMessageDescriptor *type)
{
    const ProtobufCFieldDescriptor *field = pb__request__descriptor.fields;
    while (field->descriptor != type)
        field++;
    return field;
}

static gb_status begin_native(gbd_errand *e, gb_error *err)
{
    const ProtobufCFieldDescriptor *field = field_for(e->procedure.input_type);
    Pb__Request *request = gb_wire_new(&e->call.request_arena, &pb__request__descriptor);
    if (!request)
        return gb_out_of_memory(err);
    request->timeout_us = e->timeout_us;
    request->method_case = (Pb__Request__MethodCase)field->id;
    memcpy((char *)request + field->offset, &e->input, sizeof e->input);
    e->call.request = request;
    return GB_OK;
}

static gb_status conclude_native(gbd_errand *e, gb_error *err)
{
    (void)err;
    e->output = &e->call.reply.run->base; /* all of a union's messages start alike */
    return GB_OK;
}

static gb_status check_health(gbd_errand *e, gb_error *err)
{
    const char *name = ((const Health__HealthCheckRequest *)e->input)->service;
    Health__HealthCheckResponse *answer =
        gbd_errand_answer(e, &health__health_check_response__descriptor);
    if (!answer)
        return gb_out_of_memory(err);
    bool of_life = strcmp(name, "liveness") == 0;
    if (*name && !of_life && strcmp(name, NATIVE) != 0 && strcmp(name, INFERENCE) != 0) {
        answer->status = HEALTH__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVICE_UNKNOWN;
        return e->procedure.form == GBD_WATCH
                   ? GB_OK
                   : gb_fail(err, GB_NOT_FOUND, "no service '%.80s'", name);
    }
    answer->status = (of_life ? gbd_is_live() : gbd_is_ready())
                         ? HEALTH__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVING
                         : HEALTH__HEALTH_CHECK_RESPONSE__SERVING_STATUS__NOT_SERVING;
    return GB_OK;
}

/* The file's own descriptor, which follows the tag and length of the set's one field. */
static ProtobufCBinaryData descriptor_of(const struct service *service)
{
    const gb_source_file *set = gbd_descriptor_sets;
    while (!gb_text_after(set->name, service->file))
        set++;
    const uint8_t *bytes = set->content.data;
    size_t start = 2;
    while (bytes[start - 1] & 0x80)
        start++;
    return gb_wire_bytes((gb_bytes){bytes + start, set->content.size - start});
}

static const struct service *service_asked_for(const Reflection__ServerReflectionRequest *question)
{
    bool by_name =
        question->question_case == REFLECTION__SERVER_REFLECTION_REQUEST__QUESTION_FILE_BY_FILENAME;
    for (const struct service *s = SERVICES;
         question->question_case && s < SERVICES + GB_COUNT(SERVICES); s++) {
        size_t package = (size_t)(strrchr(s->name, '.') + 1 - s->name);
        if (by_name ? strcmp(question->file_by_filename, s->file) == 0
                    : strncmp(question->file_containing_symbol, s->name, package) == 0)
            return s;
    }
    return NULL;
}

static bool list_services(gb_arena *arena, Reflection__ServerReflectionResponse *answer)
{
    Reflection__ListServiceResponse *list =
        gb_wire_new(arena, &reflection__list_service_response__descriptor);
    if (!list || !(list->service = gb_wire_new_list(
                       arena, &reflection__service_response__descriptor, GB_COUNT(SERVICES))))
        return false;
    for (; list->n_service < GB_COUNT(SERVICES); list->n_service++)
        list->service[list->n_service]->name = gb_unconst(SERVICES[list->n_service].name);
    answer->answer_case = REFLECTION__SERVER_REFLECTION_RESPONSE__ANSWER_LIST_SERVICES_RESPONSE;
    answer->list_services_response = list;
    return true;
}

static bool look_up(gb_arena *arena, Reflection__ServerReflectionResponse *answer)
{
    const Reflection__ServerReflectionRequest *question = answer->original_request;
    const struct service *service = service_asked_for(question);
    if (!service) {
        answer->answer_case = REFLECTION__SERVER_REFLECTION_RESPONSE__ANSWER_ERROR_RESPONSE;
        if (!(answer->error_response = gb_wire_new(arena, &reflection__error_response__descriptor)))
            return false;
        answer->error_response->error_code = GB_NOT_FOUND;
        answer->error_response->error_message = gb_unconst("there is no such file or symbol");
        return true;
    }
    if (question->question_case ==
        REFLECTION__SERVER_REFLECTION_REQUEST__QUESTION_ALL_EXTENSION_NUMBERS_OF_TYPE) {
        answer->answer_case =
            REFLECTION__SERVER_REFLECTION_RESPONSE__ANSWER_ALL_EXTENSION_NUMBERS_RESPONSE;
        return (answer->all_extension_numbers_response =
                    gb_wire_new(arena, &reflection__extension_number_response__descriptor));
    }
    ProtobufCBinaryData descriptor = descriptor_of(service);
    Reflection__FileDescriptorResponse *file =
        gb_wire_new(arena, &reflection__file_descriptor_response__descriptor);
    if (!file ||
        !(file->file_descriptor_proto = gb_arena_copy(arena, &descriptor, sizeof descriptor)))
        return false;
    file->n_file_descriptor_proto = 1;
    answer->answer_case = REFLECTION__SERVER_REFLECTION_RESPONSE__ANSWER_FILE_DESCRIPTOR_RESPONSE;
    answer->file_descriptor_response = file;
    return true;
}

static gb_status reflect(gbd_errand *e, gb_error *err)
{
    Reflection__ServerReflectionResponse *answer =
        gbd_errand_answer(e, &reflection__server_reflection_response__descriptor);
    if (!answer)
        return gb_out_of_memory(err);
    answer->original_request = e->input;
    bool lists = answer->original_request->question_case ==
                 REFLECTION__SERVER_REFLECTION_REQUEST__QUESTION_LIST_SERVICES;
    return (lists ? list_services : look_up)(&e->call.arena, answer) ? GB_OK
                                                                     : gb_out_of_memory(err);
}

bool gbd_procedure_find(const char *path, gbd_procedure *procedure)
{
    static const struct {
        const char *path;
        gbd_procedure procedure;
    } OTHERS[] = {
        {"/" HEALTH "/Check",
         {&health__health_check_request__descriptor, check_health, NULL, GBD_UNARY, true}},
        {"/" HEALTH "/Watch",
         {&health__health_check_request__descriptor, check_health, NULL, GBD_WATCH, true}},
        {"/" REFLECTION "/ServerReflectionInfo",
         {&reflection__server_reflection_request__descriptor, reflect, NULL, GBD_FOR_EACH}},
        {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
         {&reflection__server_reflection_request__descriptor, reflect, NULL, GBD_FOR_EACH}},
    };
    const char *name;
    if ((name = gb_text_after(path, "/" NATIVE "/"))) {
        const ProtobufCMethodDescriptor *method =
            protobuf_c_service_descriptor_get_method_by_name(&pb__gpu_bridge__descriptor, name);
        *procedure = (gbd_procedure){method ? method->input : NULL, begin_native, conclude_native};
        return method;
    }
    if ((name = gb_text_after(path, "/" INFERENCE "/")))
        return gbd_models_procedure(name, procedure);
    for (size_t i = 0; i < GB_COUNT(OTHERS); i++) {
        *procedure = OTHERS[i].procedure;
        if (strcmp(path, OTHERS[i].path) == 0)
            return true;
    }
    return false;
}
