/* Writes JSON straight to a stream, since a result can be far too large to build as a tree. */
#pragma once

#include <stdio.h>

#include "proto/types.h"
#include "proto/wire.h"

void gb_json_string(FILE *out, const char *text);

/* What JSON cannot hold exactly becomes a string: "nan", "inf", integers beyond 2^53. */
void gb_json_number(FILE *out, gb_number number, gb_type type);

/* The member "error":{...}. `log` may be NULL. */
void gb_json_error(FILE *out, gb_status code, const char *message, bool retryable, const char *log);

/* An object with every field of the message under its protobuf name, and a newline. */
void gb_json_message(FILE *out, const ProtobufCMessage *message);

/* The value of one field. */
void gb_json_field(FILE *out, const ProtobufCMessage *message,
                   const ProtobufCFieldDescriptor *field);
