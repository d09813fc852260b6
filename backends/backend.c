#include "backends/backend.h"

void gb_uuid_show(const unsigned char bytes[16], char text[48])
{
    for (int i = 0; i < 16; i++) {
        bool dash = i == 4 || i == 6 || i == 8 || i == 10;
        text += snprintf(text, 4, "%s%02x", dash ? "-" : "", bytes[i]);
    }
}

gb_status gb_wrong_param_count(const gb_source *source, size_t found, gb_error *err)
{
    return gb_fail(err, GB_INVALID_ARGUMENT, "%s takes %zu parameters, but %u args are declared",
                   source->implementation->entry, found, source->descriptor->param_count);
}

gb_status gb_wrong_param(const gb_source *source, unsigned index, const char *found, gb_error *err)
{
    return gb_fail(err, GB_INVALID_ARGUMENT, "parameter %u of %s is %s, but is declared as '%s'",
                   index + 1, source->implementation->entry, found,
                   source->descriptor->params[index].declaration);
}
