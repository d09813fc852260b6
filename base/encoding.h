/* Text files as editors save them. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/vec.h"

/* Makes `*text` UTF-8 with no byte-order mark. It may be UTF-16 or UTF-32 in either byte order, and
 * then comes to point into `storage`. Free that even if this fails. */
gb_status gb_text_decode(const char *name, gb_bytes *text, gb_vec *storage, gb_error *err);
