/* The functions and `__constant__` variables of a source, found by its brackets alone, and which of
 * them a kernel can reach, found by name. So it errs towards reaching too much. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"
#include "descriptor/lexer.h"

typedef struct gb_item {
    gb_lexeme start; /* of its declaration */
    gb_lexeme name;
    gb_lexeme body, end; /* a function's braces; for a variable, both are its last token */
    bool is_function, is_kernel, is_device, is_constexpr;
    bool is_member; /* or an operator: it can run without being named */
    bool is_reached;
    struct gb_item *namesake; /* the previous item with its name */
} gb_item;

typedef struct gb_outline {
    gb_item *items; /* of the variables, only those in constant memory without an initializer */
    size_t count;
    gb_vec storage, roots;
    gb_map by_name;
} gb_outline;

/* The outline points into the text. Free it even if this fails. */
gb_status gb_outline_read(const char *text, gb_outline *outline, gb_error *err);

/* Marks what a kernel such as "ns::reduce<float>" reaches. False if there is no such kernel. */
bool gb_outline_reach(gb_outline *outline, const char *entry);

/* The first of the words, as gb_lex_is_any takes them, in a function that is reached. Its kind is
 * GB_LEX_END if there is none. */
gb_lexeme gb_outline_find(const gb_outline *outline, const char *words);

static inline bool gb_item_is_host_code(const gb_item *item)
{
    return item->is_function && !item->is_device && !item->is_constexpr;
}

void gb_outline_free(gb_outline *outline);
