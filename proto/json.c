#include "proto/json.h"

#include <math.h>

#include "base/text.h"

void gb_json_string(FILE *out, const char *text)
{
    fputc('"', out);
    for (; *text; text++) {
        if (*text == '\n')
            fputs("\\n", out);
        else if ((unsigned char)*text < ' ')
            fprintf(out, "\\u%04x", *text);
        else
            fprintf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    }
    fputc('"', out);
}

void gb_json_number(FILE *out, gb_number number, gb_type type)
{
    const int64_t largest = INT64_C(1) << 53;
    bool plain = number.type == GB_F64   ? isfinite(number.real)
                 : number.type == GB_U64 ? number.natural <= (uint64_t)largest
                                         : number.integer >= -largest && number.integer <= largest;
    gb_number_text shown = gb_number_show(number, type);
    if (strcmp(shown.text, "-0") == 0)
        fputs("-0.0", out); /* or a reader would take it for the integer 0 */
    else if (plain)
        fputs(shown.text, out);
    else
        gb_json_string(out, shown.text);
}

void gb_json_error(FILE *out, gb_status code, const char *message, bool retryable, const char *log)
{
    fprintf(out, "\"error\":{\"code\":\"%s\",\"message\":", gb_status_name(code));
    gb_json_string(out, message);
    fprintf(out, ",\"retryable\":%s", retryable ? "true" : "false");
    if (gb_text_is_set(log)) {
        fputs(",\"log\":", out);
        gb_json_string(out, log);
    }
    fputc('}', out);
}

static const char *enum_name(const ProtobufCEnumDescriptor *type, int value)
{
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(type, value);
    return type == &pb__type__descriptor ? gb_type_name((gb_type)value) : known ? known->name : "";
}

// NOLINTBEGIN(misc-no-recursion): no message type contains itself
static void write_object(FILE *out, const ProtobufCMessage *message);

/* Returns the value's size. These are the types of the messages that are ever shown. */
static size_t write_value(FILE *out, const ProtobufCFieldDescriptor *field, const void *value)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        write_object(out, *(const ProtobufCMessage *const *)value);
        return sizeof(void *);
    case PROTOBUF_C_TYPE_STRING:
        gb_json_string(out, *(const char *const *)value);
        return sizeof(char *);
    case PROTOBUF_C_TYPE_BOOL:
        fputs(*(const protobuf_c_boolean *)value ? "true" : "false", out);
        return sizeof(protobuf_c_boolean);
    case PROTOBUF_C_TYPE_ENUM:
        gb_json_string(out, enum_name(field->descriptor, *(const int *)value));
        return sizeof(gb_type);
    default: {
        gb_type type = field->type == PROTOBUF_C_TYPE_UINT64  ? GB_U64
                       : field->type == PROTOBUF_C_TYPE_INT64 ? GB_I64
                       : field->type == PROTOBUF_C_TYPE_INT32 ? GB_I32
                                                              : GB_U32;
        gb_json_number(out, gb_number_load(type, value), type);
        return gb_type_size(type);
    }
    }
}

void gb_json_field(FILE *out, const ProtobufCMessage *message,
                   const ProtobufCFieldDescriptor *field)
{
    const void *value = (const char *)message + field->offset;
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        write_value(out, field, value);
        return;
    }
    const void *count = (const char *)message + field->quantifier_offset;
    const char *item = *(const char *const *)value;
    fputc('[', out);
    for (size_t k = 0; k < *(const size_t *)count; k++) {
        fputs(k ? "," : "", out);
        item += write_value(out, field, item);
    }
    fputc(']', out);
}

static void write_object(FILE *out, const ProtobufCMessage *message)
{
    if (!message) {
        fputs("null", out);
        return;
    }
    fputc('{', out);
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        fprintf(out, "%s\"%s\":", i ? "," : "", message->descriptor->fields[i].name);
        gb_json_field(out, message, &message->descriptor->fields[i]);
    }
    fputc('}', out);
}
// NOLINTEND(misc-no-recursion)

void gb_json_message(FILE *out, const ProtobufCMessage *message)
{
    write_object(out, message);
    fputc('\n', out);
}
