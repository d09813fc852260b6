#include <stdlib.h>

#include "client/gbctl/array.h"
#include "client/gbctl/decimal.h"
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

static const char *picks;

static gb_status read_picked(const char *name, gb_bytes content, gbc_array *array,
                             gb_error *problem)
{
    return gbc_read_columns(name, content, picks, array, problem);
}

static const char *picked(const char *columns, const char *content)
{
    picks = columns;
    return read_as(read_picked, GB_F32, (gb_bytes){content, strlen(content)});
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
        "sep=;\r\nx;y\r\n\"1\";\"2,5\";\r\n3;4;\r\n",
        "\303\234bersicht 2024\n1,2.5\n\n3,4\n\n",
        "1,\t2.5\t\n3,\t4\t\n",
        "1\t2.5\t\r\n3\t4\t\r\n",
        "1,2.5 # first; of two\n# 5\" \"disks\n+3,.4E+1\n",
        "\"two\nlines\",\"a \"\"b\"\", c\"\n1.000000000000000000e+00,25e-1\n3.,4\n",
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
    expect_text(table("1,2,3\n4,5,\n"), "f: line 2, column 3: the cell is empty");
    expect_text(table("1\t\n4\t5\n"), "f: line 1, column 2: the cell is empty");
    expect_text(table("a,b,c\n1,2,\n"), "f: line 2, column 3: the cell is empty");
    expect_text(table("1,2\n3,\"4,5\"\n"), "f: line 2, column 2: '4,5' is not a number");
    expect_text(table("a,b\n"), "f has no row of numbers");
    expect_text(table(""), "f has no row of numbers");
    expect_text(table("1x\n3\n"), "f: line 1, column 1: '1x' is not a number");
    expect_text(table("1,1e60\n"), "f: line 1, column 2: 1e+60 does not fit the type f32");
}

Test(inputs, json_arrays_nest)
{
    expect_text(json("[[[1, 2]], [[3, \"nan\"]]]", GB_F32), "[2, 1, 2] 1 2 3 nan");
    expect_text(json("[[1, 2], [3]]", GB_I8), "ragged 1 2 3");
    expect_text(json("[\"18446744073709551615\"]", GB_U64), "[1] 18446744073709551615");
    expect_text(json("[1, null]", GB_F32), "f: line 1, column 5: 'null' is not a number");
    expect_text(json("[1, 2.5]", GB_I32), "f: line 1, column 5: 2.5 does not fit the type i32");
    expect_within(json("[1,\n2,]", GB_F32), "f: line 2, column 3");
    expect_text(json(" [NaN, -Infinity, 1e2]\r\n", GB_F32), "[3] nan -inf 100");
    expect_text(json("[[], []]", GB_F32), "[2, 0]");
    expect_text(json("7", GB_F32), "[] 7");
    expect_text(json("[[1], 2]", GB_F32), "f: line 1, column 7: expected an array, as before");
    expect_text(json("[[[1]], [[2, 3]]]", GB_F32),
                "f: line 1, column 15: the arrays at depth 3 differ in length");
    expect_text(json("[1, 2", GB_F32), "f: line 1, column 6: expected ',' or ']'");
    expect_text(json("[1] [2]", GB_F32), "f: line 1, column 5: expected the end of the file");
    expect_text(json("[[[[[[[[[1", GB_F32), "f: line 1, column 9: it nests more than 8 deep");
}

Test(inputs, rows_may_differ_in_length)
{
    expect_text(table("1,2\n3,4\n5\n6,7\n"), "ragged 1 2 3 4 5 6 7");
    expect_text(table("1\n2,3\n"), "ragged 1 2 3");
    expect_text(table("1,2,\n3,\n"), "ragged 1 2 3");
}

Test(inputs, columns_are_picked_by_name_or_number)
{
    const char *sales = "Price list 2024\nitem,Price,unit cost,2024\n\"nut, M3\",1,2,3\n"
                        "\"bolt\n9,9,9\",4,5,6\n5\" nail,7,8,9\n";
    expect_text(picked("price", sales), "[3, 1] 1 4 7");
    expect_text(picked("unit cost,2", sales), "[3, 2] 2 1 5 4 8 7");
    expect_text(picked("\"2024\"", sales), "[3, 1] 3 6 9");
    expect_text(picked("2-3", "Stock 2024\nn;a;b\nx;1,5;2\ny;3;4\n"), "[2, 2] 1.5 2 3 4");
    expect_text(picked("3", "ann 1 2\nbob 3 4\n"), "[2, 1] 2 4");
    expect_text(picked("b", "# a b\n1 2\n3 4\n"), "[2, 1] 2 4");
    expect_text(picked("b", "# b is second\na,b\n1,2\n"), "[1, 1] 2");
    expect_text(picked("A", "a,A\n1,2\n"), "[1, 1] 2");
    expect_text(picked("1", "1,,\n2,n/a,\n"), "[2, 1] 1 2");

    expect_text(picked("cost", "Title\na,b\n1,2\n"), "f: no column 'cost' among 'a', 'b'");
    expect_text(picked("item", sales), "f: line 3, column 1: 'nut, M3' is not a number");
    expect_text(picked("a", "a,a\n1,2\n"), "f: line 1: 2 columns are named 'a'; pick by number");
    expect_text(picked("2", "1,2\n3\n"), "f: line 2, column 2: the row ends after column 1");
    expect_text(picked("2", "1,2,3\n3,,5\n"), "f: line 2, column 2: the cell is empty");
    expect_within(picked("0", "1\n"), "'0' is no column");
}

Test(inputs, the_fast_way_to_read_a_number_agrees_with_the_slow)
{
    static const char *const EDGES[] = {"9007199254740993.0",
                                        "9007199254740993",
                                        "-0",
                                        "-0.0",
                                        "1e23",
                                        "1e",
                                        "1e+",
                                        "-9223372036854775808",
                                        "-9223372036854775809",
                                        "18446744073709551616",
                                        "0.000",
                                        "-",
                                        "1e400",
                                        "4.9e-324"};
    unsigned short seed[3] = {1, 2, 3};
    size_t disagreements = 0;
    for (size_t i = 0; i < 300000; i++) {
        char word[64];
        double real = (erand48(seed) - 0.5) * (double)gb_bit((unsigned)nrand48(seed) % 64) / 1e9;
        if (i < GB_COUNT(EDGES))
            snprintf(word, sizeof word, "%s", EDGES[i]);
        else
            snprintf(word, sizeof word, i % 2 ? "%.*e" : "%.*f", (int)(nrand48(seed) % 21), real);
        gb_number fast;
        gb_number slow;
        bool valid = gb_number_parse(word, &slow);
        disagreements += gbc_decimal_parse(word, word + strlen(word), '.', &fast) != valid ||
                         (valid && (fast.type != slow.type || fast.natural != slow.natural));
    }
    expect_number(disagreements, 0);
}
