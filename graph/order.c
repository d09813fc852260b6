/* Puts the nodes of each body in the order that they run.
 *
 * That is the order in which they were added, but where a node depends on a later one. Such edges
 * span windows, which no other edge leads back into, so each window is sorted by itself. Two nodes
 * that conflict over a buffer keep their order unless the explicit edges say otherwise, which takes
 * knowing what reaches what: a window has two bit matrices for that. */
#include <stdlib.h>

#include "graph/parser.h"

typedef struct sorter {
    gb_graph_parser *parser;
    gb_node *nodes;
    unsigned *place; /* for each node, where it is in its body */

    /* For each buffer. */
    struct history {
        unsigned stamp; /* of the pass that the rest is from */
        unsigned writer;
        gb_indices readers;
    } * histories;
    unsigned stamp;
} sorter;

/* Members are numbered from 0, in the order that they were added. */
typedef struct window {
    unsigned *members;
    unsigned start, size, words;
    uint64_t *before; /* a row for each member: those that must run before it */
    uint64_t *behind; /* those that depend on it by explicit edges */
    uint64_t *sets;   /* two rows to work in */
    unsigned *order, *stack, *cursor;
} window;

static uint64_t *row(const window *w, uint64_t *matrix, unsigned member)
{
    return matrix + (size_t)member * w->words;
}

static void include(uint64_t *set, unsigned member)
{
    set[member / 64] |= gb_bit(member % 64);
}

static bool includes(const uint64_t *set, unsigned member)
{
    return set[member / 64] & gb_bit(member % 64);
}

static gb_status show_cycle(const sorter *s, const window *w, unsigned depth, unsigned again)
{
    gb_error *err = s->parser->err;
    unsigned from = 0;
    while (w->stack[from] != again)
        from++;
    gb_error_format(err, GB_INVALID_ARGUMENT, false,
                    "there is a cycle, in which each node must wait for the next: ");
    for (unsigned i = from; i < depth; i++)
        if (i < from + 8 || i + 2 >= depth)
            gb_error_append(err, "%s -> ", s->nodes[w->members[w->stack[i]]].name);
        else if (i == from + 8)
            gb_error_append(err, "... -> ");
    gb_error_append(err, "%s", s->nodes[w->members[again]].name);
    return GB_INVALID_ARGUMENT;
}

/* The next member that must run before this one and has not, or GB_NO_INDEX. */
static unsigned next_undone(const window *w, unsigned member, const uint64_t *done)
{
    const uint64_t *before = row(w, w->before, member);
    for (unsigned *word = &w->cursor[member]; *word < w->words; ++*word)
        if (before[*word] & ~done[*word])
            return *word * 64 + (unsigned)__builtin_ctzll(before[*word] & ~done[*word]);
    return GB_NO_INDEX;
}

/* Depth first, on a stack of its own. */
static gb_status sort(const sorter *s, const window *w)
{
    uint64_t *done = memset(w->sets, 0, 2 * w->words * sizeof *done);
    uint64_t *begun = done + w->words;
    memset(w->cursor, 0, w->size * sizeof *w->cursor);
    for (unsigned first = 0, sorted = 0; first < w->size; first++) {
        unsigned depth = !includes(done, first);
        for (w->stack[0] = first; depth;) {
            unsigned top = w->stack[depth - 1];
            include(begun, top);
            unsigned next = next_undone(w, top, done);
            if (next == GB_NO_INDEX) {
                include(done, top);
                w->order[sorted++] = top;
                depth--;
            } else if (includes(begun, next)) {
                return show_cycle(s, w, depth, next);
            } else {
                w->stack[depth++] = next;
            }
        }
    }
    return GB_OK;
}

/* With `spread`, also tells each dependency of all that is behind the member. */
static void follow_edges(const sorter *s, const window *w, unsigned member, bool spread)
{
    const gb_indices *after = &s->nodes[w->members[member]].after;
    for (unsigned i = 0; i < after->count; i++) {
        if (s->place[after->items[i]] < w->start)
            continue;
        unsigned earlier = s->place[after->items[i]] - w->start;
        uint64_t *behind = row(w, w->behind, earlier);
        include(row(w, w->before, member), earlier);
        if (spread)
            include(behind, member);
        for (unsigned word = 0; spread && word < w->words; word++)
            behind[word] |= row(w, w->behind, member)[word];
    }
}

static struct history *history_of(sorter *s, unsigned buffer)
{
    struct history *history = &s->histories[buffer];
    if (history->stamp != s->stamp)
        *history = (struct history){s->stamp, GB_NO_INDEX, {0}};
    return history;
}

/* `uses` has twice each member that touches one buffer, plus 1 if it writes. */
static void add_conflicts(const window *w, gb_indices uses)
{
    uint64_t *written = memset(w->sets, 0, 2 * w->words * sizeof *written);
    uint64_t *touched = written + w->words;
    for (unsigned i = 0; i < uses.count; i++) {
        unsigned member = uses.items[i] / 2;
        bool writes = uses.items[i] % 2;
        uint64_t *before = row(w, w->before, member);
        for (unsigned word = 0; word <= member / 64; word++) {
            uint64_t earlier = word < member / 64 ? UINT64_MAX : gb_bit(member % 64) - 1;
            before[word] |=
                (writes ? touched : written)[word] & earlier & ~row(w, w->behind, member)[word];
        }
        include(touched, member);
        if (writes)
            include(written, member);
    }
}

static gb_status order_conflicts(sorter *s, const window *w)
{
    gb_arena arena = {0};
    gb_indices buffers = {0};
    bool listed = true;
    s->stamp++;
    for (unsigned member = 0; listed && member < w->size; member++) {
        const gb_node *node = &s->nodes[w->members[member]];
        for (unsigned i = 0; listed && i < node->touch_count; i++) {
            gb_indices *uses = &history_of(s, node->touches[i].buffer)->readers;
            listed = (uses->count || gb_indices_add(&buffers, &arena, node->touches[i].buffer)) &&
                     gb_indices_add(uses, &arena, 2 * member + node->touches[i].writes);
        }
    }
    for (unsigned i = 0; listed && i < buffers.count; i++)
        add_conflicts(w, s->histories[buffers.items[i]].readers);
    gb_arena_free(&arena);
    return listed ? sort(s, w) : gb_out_of_memory(s->parser->err);
}

/* Sorts a window whose explicit edges leave no choice, from its end, and needs no matrix. */
static bool order_chain(const sorter *s, const window *w)
{
    unsigned *dependents = w->cursor;
    unsigned ready = 0;
    unsigned next = 0;
    for (unsigned member = 0; member < w->size; member++) {
        const gb_indices *after = &s->nodes[w->members[member]].after;
        for (unsigned i = 0; i < after->count; i++)
            if (s->place[after->items[i]] >= w->start)
                dependents[s->place[after->items[i]] - w->start]++;
    }
    for (unsigned member = 0; member < w->size; member++) {
        next = dependents[member] ? next : member;
        ready += !dependents[member];
    }
    for (unsigned left = w->size; left; left--) {
        if (ready-- != 1)
            return false;
        w->order[left - 1] = next;
        const gb_indices *after = &s->nodes[w->members[next]].after;
        for (unsigned i = 0; i < after->count; i++) {
            unsigned place = s->place[after->items[i]];
            if (place >= w->start && !--dependents[place - w->start]) {
                next = place - w->start;
                ready++;
            }
        }
    }
    return true;
}

static gb_status order_by_reach(sorter *s, window *w)
{
    if (!(w->before = calloc((size_t)(2 * w->size + 2) * w->words, sizeof *w->before)))
        return gb_out_of_memory(s->parser->err);
    w->behind = row(w, w->before, w->size);
    w->sets = row(w, w->behind, w->size);
    for (unsigned member = 0; member < w->size; member++)
        follow_edges(s, w, member, false);
    GB_TRY(sort(s, w));
    for (unsigned i = w->size; i-- > 0;)
        follow_edges(s, w, w->order[i], true);
    return order_conflicts(s, w);
}

static gb_status order_span(sorter *s, const gb_indices *body, unsigned start, unsigned end)
{
    window w = {body->items + start, start, end - start, (end - start + 63) / 64};
    if (!(w.order = calloc(w.size, 3 * sizeof *w.order)))
        return gb_out_of_memory(s->parser->err);
    w.stack = w.order + w.size;
    w.cursor = w.stack + w.size;
    gb_status status = order_chain(s, &w) ? GB_OK : order_by_reach(s, &w);
    for (unsigned i = 0; status == GB_OK && i < w.size; i++)
        w.stack[i] = w.members[w.order[i]];
    if (status == GB_OK)
        memcpy(w.members, w.stack, w.size * sizeof *w.members);
    free(w.before);
    free(w.order);
    return status;
}

/* One past the last node that this one depends on, if that is not an earlier one; else 0. */
static unsigned reach_of(const sorter *s, unsigned index)
{
    const gb_indices *after = &s->nodes[index].after;
    unsigned reach = 0;
    for (unsigned i = 0; i < after->count; i++)
        reach = GB_MAX(reach, s->place[after->items[i]] + 1);
    return reach > s->place[index] ? reach : 0;
}

static gb_status order_windows(sorter *s, const gb_indices *body)
{
    for (unsigned start = 0; start < body->count;) {
        unsigned end = reach_of(s, body->items[start]);
        for (unsigned i = start + 1; i < end; i++) {
            unsigned reach = reach_of(s, body->items[i]);
            end = GB_MAX(end, reach);
        }
        if (end)
            GB_TRY(order_span(s, body, start, end));
        start = end ? end : start + 1;
    }
    return GB_OK;
}

static bool depend(const sorter *s, unsigned node, unsigned on)
{
    gb_indices *after = &s->nodes[node].after;
    for (unsigned i = after->count; i > 0 && i + 8 > after->count; i--)
        if (after->items[i - 1] == on) /* a repeated edge does no harm, so this looks only near */
            return true;
    return on == GB_NO_INDEX || on == node || gb_indices_add(after, s->parser->arena, on);
}

/* A barrier or marker without edges waits for all that came before it; a barrier also holds back
 * all that comes after. An earlier node that names a barrier gives it an edge. */
static bool add_fences(const sorter *s, const gb_indices *body)
{
    unsigned barrier = GB_NO_INDEX;
    bool added = true;
    for (unsigned i = 0, since_fence = 0; added && i < body->count; i++) {
        unsigned index = body->items[i];
        gb_node *node = &s->nodes[index];
        for (unsigned k = 0; k < node->after.count; k++)
            s->nodes[node->after.items[k]].awaited |= s->place[node->after.items[k]] > i;
        bool is_fence = (node->op == GB_OP_BARRIER || node->op == GB_OP_MARKER) &&
                        !node->after.count && !node->awaited;
        node->awaited = false;
        for (unsigned k = since_fence; is_fence && added && k < i; k++)
            added = depend(s, index, body->items[k]);
        added = added && depend(s, index, barrier);
        since_fence = is_fence ? i : since_fence;
        barrier = is_fence && node->op == GB_OP_BARRIER ? index : barrier;
    }
    return added;
}

static bool add_hazards(sorter *s, const gb_indices *body, gb_arena *scratch)
{
    bool added = true;
    s->stamp++;
    for (unsigned i = 0; i < body->count; i++) {
        unsigned index = body->items[i];
        const gb_node *node = &s->nodes[index];
        for (unsigned t = 0; added && t < node->touch_count; t++) {
            struct history *history = history_of(s, node->touches[t].buffer);
            if (!node->touches[t].writes) {
                added = depend(s, index, history->writer) &&
                        gb_indices_add(&history->readers, scratch, index);
                continue;
            }
            added = history->readers.count || depend(s, index, history->writer);
            for (unsigned k = 0; added && k < history->readers.count; k++)
                added = depend(s, index, history->readers.items[k]);
            *history = (struct history){s->stamp, index, {0}};
        }
    }
    return added;
}

static gb_status order_body(sorter *s, const gb_indices *body, gb_arena *scratch)
{
    for (unsigned i = 0; i < body->count; i++)
        s->place[body->items[i]] = i;
    if (!add_fences(s, body))
        return gb_out_of_memory(s->parser->err);
    GB_TRY(order_windows(s, body));
    return add_hazards(s, body, scratch) ? GB_OK : gb_out_of_memory(s->parser->err);
}

gb_status gb_graph_order(gb_graph_parser *p)
{
    const gb_graph_model *g = p->graph;
    gb_arena scratch = {0};
    sorter s = {p, g->nodes, gb_arena_zeroed(&scratch, g->node_count, sizeof *s.place),
                gb_arena_zeroed(&scratch, g->buffer_count, sizeof *s.histories), 0};
    gb_status status = s.place && s.histories ? GB_OK : gb_out_of_memory(p->err);
    for (unsigned i = 0; status == GB_OK && i <= g->node_count; i++)
        status = order_body(&s, &g->nodes[i].body, &scratch);
    gb_arena_free(&scratch);
    return status;
}
