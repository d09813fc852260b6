/* An intrusive, circular, doubly linked list. A node that is in no list is all zeros. */
#pragma once

#include "base/base.h"

typedef struct gb_list {
    struct gb_list *prev, *next;
} gb_list;

static inline void gb_list_init(gb_list *list)
{
    list->prev = list->next = list;
}

static inline bool gb_list_empty(const gb_list *list)
{
    return list->next == list;
}

static inline bool gb_list_linked(const gb_list *node)
{
    return node->next != NULL;
}

static inline void gb_list_prepend(gb_list *list, gb_list *node)
{
    node->prev = list;
    node->next = list->next;
    list->next->prev = node;
    list->next = node;
}

static inline void gb_list_append(gb_list *list, gb_list *node)
{
    gb_list_prepend(list->prev, node);
}

/* Accepts a node that is in no list. */
static inline void gb_list_remove(gb_list *node)
{
    if (!gb_list_linked(node))
        return;
    node->prev->next = node->next;
    node->next->prev = node->prev;
    node->prev = node->next = NULL;
}

/* Unlinks the first node of a list that is not empty. */
static inline gb_list *gb_list_shift(gb_list *list)
{
    gb_list *node = list->next;
    list->next = node->next;
    node->next->prev = list;
    node->prev = node->next = NULL;
    return node;
}

static inline void *gb_list_item(const gb_list *list, gb_list *node, size_t offset)
{
    return node == list ? NULL : (char *)node - offset;
}

#define gb_list_after(list, node, type, member)                                                    \
    ((type *)gb_list_item(list, (node)->next, offsetof(type, member)))

/* The first item, or NULL. */
#define gb_list_first(list, type, member) gb_list_after(list, list, type, member)

/* Declares `item` and visits each. The body may remove or free `item`, but no other. */
// NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` form a declaration
#define gb_list_each(item, list, type, member)                                                     \
    for (type *item = gb_list_first(list, type, member), *item##_next;                             \
         item && (item##_next = gb_list_after(list, &item->member, type, member), true);           \
         item = item##_next)
// NOLINTEND(bugprone-macro-parentheses)
