#include "descriptor/outline.h"

#include "base/hash.h"

/* Words that take brackets without being a function's name. */
#define ATTRIBUTES                                                                                 \
    "__attribute__ __launch_bounds__ __align__ __maxnreg__ __cluster_dims__ __declspec alignas "   \
    "decltype noexcept"

typedef struct declaration {
    gb_item item;
    gb_lexeme previous;
    bool is_constant, is_type, has_parameters, has_initializers, is_assigned, is_past_name;
} declaration;

typedef struct reader {
    gb_outline *outline;
    declaration now;
    uint64_t in_types; /* for each open brace, from the lowest bit: whether it is a struct's */
} reader;

static uint64_t key_of(gb_lexeme name)
{
    return gb_hash_more((gb_hash){0}, name.at, name.length).low;
}

static void add_root(gb_outline *outline, gb_lexeme name)
{
    if (name.kind == GB_LEX_NAME)
        gb_vec_append(&outline->roots, &(uint64_t){key_of(name)}, sizeof(uint64_t));
}

static void add_roots(gb_outline *outline, gb_lexeme from, const char *end)
{
    for (; from.kind && from.at < end; from = gb_lex_next(from))
        add_root(outline, from);
}

static void add_variable(reader *r, gb_lexeme last)
{
    declaration *now = &r->now;
    now->item.body = now->item.end = last;
    if (now->is_constant && !now->is_assigned && now->item.name.kind)
        gb_vec_append(&r->outline->storage, &now->item, sizeof now->item);
    now->is_assigned = now->is_past_name = false;
    now->item.name.kind = GB_LEX_END;
}

/* Returns the last token that it has dealt with. */
static gb_lexeme open_brace(reader *r, gb_lexeme brace)
{
    declaration *now = &r->now;
    bool initializes = now->has_initializers && !gb_lex_is_any(now->previous, ") }");
    if (now->is_assigned || initializes ||
        (now->is_constant && now->item.name.kind && !now->is_type)) {
        gb_lexeme end = gb_lex_closing(brace);
        add_roots(r->outline, brace, end.at);
        now->is_assigned |= !initializes;
        return end;
    }
    gb_lexeme last = brace;
    if (now->has_parameters) {
        now->item.is_function = true;
        now->item.is_member |= r->in_types & 1;
        now->item.body = brace;
        now->item.end = last = gb_lex_closing(brace);
        gb_vec_append(&r->outline->storage, &now->item, sizeof now->item);
    } else {
        r->in_types = r->in_types << 1 | now->is_type;
    }
    *now = (declaration){0};
    return last;
}

static gb_lexeme take_mark(reader *r, gb_lexeme mark)
{
    declaration *now = &r->now;
    switch (*mark.at) {
    case '{':
        return open_brace(r, mark);
    case '}':
        r->in_types >>= 1;
        *now = (declaration){0};
        break;
    case ';':
        add_variable(r, mark);
        *now = (declaration){0};
        break;
    case ',':
        if (now->is_constant)
            add_variable(r, mark);
        break;
    case '=':
        now->is_assigned |= !now->item.is_member;
        break;
    case ':':
        now->has_initializers |= now->has_parameters && mark.at[1] != ':' && mark.at[-1] != ':';
        break;
    case '<':
        return !now->is_assigned && !now->item.is_member ? gb_lex_closing(mark) : mark;
    case '(':
    case '[':
        if (!gb_lex_is_any(now->previous, ATTRIBUTES) && now->item.name.kind) {
            now->has_parameters |= *mark.at == '(' && !now->is_assigned;
            now->is_past_name = true;
        }
        if (now->is_assigned)
            add_roots(r->outline, mark, gb_lex_closing(mark).at);
        return gb_lex_closing(mark);
    default:
        break;
    }
    return mark;
}

static void take_name(reader *r, gb_lexeme name)
{
    declaration *now = &r->now;
    gb_item *item = &now->item;
    item->is_kernel |= gb_lex_is_any(name, "__global__ __kernel kernel") && !item->name.kind;
    item->is_kernel |= gb_lex_is_any(name, "__global__ __kernel");
    item->is_device |= item->is_kernel || gb_lex_is(name, "__device__");
    item->is_constexpr |= gb_lex_is(name, "constexpr");
    item->is_member |= gb_lex_is(name, "operator");
    now->is_constant |= gb_lex_is(name, "__constant__");
    now->is_type |= gb_lex_is_any(name, "struct class union");
    if (now->is_assigned)
        add_root(r->outline, name);
    else if (!now->is_past_name && !gb_lex_is_any(name, ATTRIBUTES))
        item->name = name;
}

/* Before the preprocessor has run, a macro may be used anywhere. */
static void take_directive(reader *r, gb_lexeme directive)
{
    gb_lexeme word = gb_lex_first(directive.at + 1);
    if (gb_lex_is(word, "define"))
        add_roots(r->outline, word, directive.at + directive.length);
}

gb_status gb_outline_read(const char *text, gb_outline *outline, gb_error *err)
{
    *outline = (gb_outline){0};
    reader r = {outline, {{{0}}}, 0};
    for (gb_lexeme at = gb_lex_first(text); at.kind; at = gb_lex_next(at)) {
        if (at.is_system)
            continue;
        if (at.kind == GB_LEX_DIRECTIVE) {
            take_directive(&r, at);
            continue;
        }
        if (!r.now.item.start.kind)
            r.now.item.start = at;
        if (at.kind == GB_LEX_NAME)
            take_name(&r, at);
        else if (at.kind == GB_LEX_MARK)
            at = take_mark(&r, at);
        r.now.previous = at;
    }
    outline->items = outline->storage.data;
    outline->count = outline->storage.size / sizeof *outline->items;
    bool listed = !outline->storage.failed && !outline->roots.failed;
    for (gb_item *item = outline->items; listed && item && item < outline->items + outline->count;
         item++) {
        item->namesake = gb_map_get(&outline->by_name, key_of(item->name));
        listed = gb_map_put(&outline->by_name, key_of(item->name), item);
    }
    return listed ? GB_OK : gb_out_of_memory(err);
}

static void reach(gb_outline *outline, gb_item *item)
{
    if (item->is_reached || gb_item_is_host_code(item))
        return;
    item->is_reached = true;
    if (item->is_function)
        add_roots(outline, gb_lex_next(item->name), item->end.at);
}

bool gb_outline_reach(gb_outline *outline, const char *entry)
{
    bool found = false;
    for (gb_lexeme at = gb_lex_first(entry); at.kind; at = gb_lex_next(at)) {
        add_root(outline, at);
        for (const gb_item *item = gb_map_get(&outline->by_name, key_of(at)); item;
             item = item->namesake)
            found |= item->is_kernel;
    }
    for (size_t i = 0; i < outline->count; i++)
        if (outline->items[i].is_member)
            reach(outline, &outline->items[i]);
    for (size_t i = 0; i < outline->roots.size / sizeof(uint64_t); i++)
        for (gb_item *item = gb_map_get(&outline->by_name, ((uint64_t *)outline->roots.data)[i]);
             item; item = item->namesake)
            reach(outline, item);
    for (size_t i = 0; outline->roots.failed && i < outline->count; i++)
        outline->items[i].is_reached = !gb_item_is_host_code(&outline->items[i]);
    return found;
}

gb_lexeme gb_outline_find(const gb_outline *outline, const char *words)
{
    for (size_t i = 0; i < outline->count; i++) {
        const gb_item *item = &outline->items[i];
        for (gb_lexeme at = item->start; item->is_reached && at.kind && at.at < item->end.at;
             at = gb_lex_next(at))
            if (at.kind == GB_LEX_NAME && gb_lex_is_any(at, words))
                return at;
    }
    return (gb_lexeme){0};
}

void gb_outline_free(gb_outline *outline)
{
    gb_vec_free(&outline->storage);
    gb_vec_free(&outline->roots);
    gb_map_free(&outline->by_name);
}
