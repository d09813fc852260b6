/* Timers form a pairing heap. libuv's own would each need closing, a turn of the loop later, before
 * their owner could be freed.
 *
 * `previous` is a node's left sibling, or its parent if it is the first child. */
#include "daemon/loop/loop.h"

static gbd_timer *root;

static gbd_timer *meld(gbd_timer *a, gbd_timer *b)
{
    if (!a || !b)
        return a ? a : b;
    gbd_timer *parent = b->at < a->at ? b : a;
    gbd_timer *child = parent == a ? b : a;
    child->previous = parent;
    child->next = parent->child;
    if (child->next)
        child->next->previous = child;
    parent->child = child;
    return parent;
}

static gbd_timer *take_first(gbd_timer **list)
{
    gbd_timer *first = *list;
    if (first) {
        *list = first->next;
        first->next = first->previous = NULL;
    }
    return first;
}

static gbd_timer *meld_siblings(gbd_timer *siblings)
{
    gbd_timer *pairs = NULL;
    while (siblings) {
        gbd_timer *first = take_first(&siblings);
        gbd_timer *pair = meld(first, take_first(&siblings));
        pair->next = pairs;
        pairs = pair;
    }
    gbd_timer *heap = NULL;
    while (pairs)
        heap = meld(heap, take_first(&pairs));
    return heap;
}

void gbd_timer_stop(gbd_timer *timer)
{
    if (!timer->fire)
        return;
    if (timer == root) {
        root = NULL;
    } else {
        gbd_timer *previous = timer->previous;
        *(previous->child == timer ? &previous->child : &previous->next) = timer->next;
        if (timer->next)
            timer->next->previous = previous;
    }
    root = meld(root, meld_siblings(timer->child));
    *timer = (gbd_timer){0};
}

void gbd_timer_set(gbd_timer *timer, uint64_t at, gbd_timer_fn *fire)
{
    gbd_timer_stop(timer);
    if (at == GB_NEVER)
        return;
    *timer = (gbd_timer){.at = at, .fire = fire};
    root = meld(root, timer);
}

uint64_t gbd_timers_next(void)
{
    return root ? root->at : GB_NEVER;
}

void gbd_timers_fire(uint64_t now)
{
    while (root && root->at <= now) {
        gbd_timer *timer = root;
        gbd_timer_fn *fire = timer->fire;
        gbd_timer_stop(timer);
        fire(timer);
    }
}
