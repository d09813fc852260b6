#include "client/gbctl/array.h"
#include "tests/support/expect.h"
#include "tests/support/harness.h"

TestSuite(inputs, .fini = harness_close);

/* "SHAPE ELEMENTS", or the error. */
static const char *read_as(gbc_reader *reader, gb_type type, gb_bytes content)
{
    gbc_array array = {.type = type};
    const char *shown = err.message;
    if (reader("f", content, &array, &err) == GB_OK) {
        shown = gbc_array_is_ragged(&array)
                    ? "ragged"
                    : text("%s", gb_shape_show(array.shape, array.rank).text);
        for (uint64_t i = 0; i < gbc_array_count(&array); i++) {
            gb_number number =
                gb_number_load(type, (const char *)array.data + i * gb_type_size(type));
            shown = text("%s %s", shown, gb_number_show(number, type).text);
        }
    }
    gbc_array_free(&array);
    return shown;
}

static const char *table(const char *content)
{
    return read_as(gbc_read_table, GB_F32, (gb_bytes){content, strlen(content)});
}

static const char *json(const char *content, gb_type type)
{
    return read_as(gbc_read_json, type, (gb_bytes){content, strlen(content)});
}

Test(inputs, a_table_reads_the_same_however_it_was_saved)
{
    static const char *const FORMS[] = {
        "1,2.5\n3,4\n",
        "1,2.5\r\n3,4",
        "1,2.5\r3,4\r",
        "\357\273\2771;2,5\n3;4\n",
        "1\t2.5\n3\t4\n",
        "  1   2.5\n 3 4 \n",
        "Sales in 2024\n\na,b\n# note\n1, 2.5,\n,,\n\"3\",4e0\n",
    };
    for (size_t i = 0; i < GB_COUNT(FORMS); i++)
        expect_text(table(FORMS[i]), "[2, 2] 1 2.5 3 4");
    expect_text(read_as(gbc_read_table, GB_F32,
                        (gb_bytes){"\xff\xfe"
                                   "1\0,\0"
                                   "2\0",
                                   8}),
                "[1, 2] 1 2");
    expect_text(table("nan,-inf\n7\n"), "ragged nan -inf 7");
}

Test(inputs, an_empty_cell_or_a_word_is_never_a_zero)
{
    expect_text(table("1,2,3\n4,,6\n"), "f: line 2, column 2: the cell is empty");
    expect_text(table("1\t2\n\t4\n"), "f: line 2, column 1: the cell is empty");
    expect_text(table("1,2\nn/a,n/a\n"), "f: line 2, column 1: 'n/a' is not a number");
    expect_text(table("one,2\n3,4\n"), "f: line 1, column 1: 'one' is not a number");
    expect_text(table("1,2\n#DIV/0!,4\n"), "f: line 2, column 1: '#DIV/0!' is not a number");
    expect_text(table("#N/A\n4\n"), "f: line 1, column 1: '#N/A' is not a number");
    expect_text(table("1x\n3\n"), "f: line 1, column 1: '1x' is not a number");
    expect_text(table("1,1e60\n"), "f: line 1, column 2: 1e+60 does not fit the type f32");
}

Test(inputs, json_arrays_nest)
{
    expect_text(json("[[[1, 2]], [[3, \"nan\"]]]", GB_F32), "[2, 1, 2] 1 2 3 nan");
    expect_text(json("[[1, 2], [3]]", GB_I8), "ragged 1 2 3");
    expect_text(json("[\"18446744073709551615\"]", GB_U64), "[1] 18446744073709551615");
    expect_text(json("[1, null]", GB_F32), "f: element 1: it is not a number");
    expect_text(json("[1, 2.5]", GB_I32), "f: element 1: 2.5 does not fit the type i32");
    expect_within(json("[1,\n2,]", GB_F32), "f: line 2, column 3");
}
