#include "tests/integration/integration.h"

SUITE(gbctl);

Test(gbctl, prints_results_as_text_and_as_json)
{
    daemon_start(CPU_ONLY);
    write_file("two.csv", "1,2\n3,4\n");
    write_file("ragged.csv", "1,2,3\n4\n");
    expect_text(shell("gbctl run vector-sum x=1,2,3,4").out, "10\n");
    expect_text(shell("gbctl run vector-sum x=@ragged.csv").out, "6\n4\n");
    expect_text(shell("gbctl run vector-add a=@ragged.csv b=@ragged.csv").out, "2,4,6\n8\n");
    expect_text(shell("printf '1\\n2\\n' | gbctl run vector-add a=@- b=0.5,1e3").out,
                "1.5\n1002\n");
    const char *json = shell("gbctl run vector-sum x=@two.csv --json").out;
    expect_within(
        json, "{\"kernel\":\"vector-sum\",\"device\":\"cpu:0\",\"attempts\":1,\"fallback\":false,");
    expect_within(json, "\"outputs\":{\"sum\":{\"type\":\"f32\",\"shape\":[2],\"data\":[3,7]}}}\n");
    expect_within(shell("gbctl --json run vector-sum x=@ragged.csv").out,
                  "{\"jobs\":[{\"kernel\":");
    expect_within(shell("gbctl --json run vector-add a=nan,inf b=1,1").out, "[\"nan\",\"inf\"]");
    expect_text(
        shell("gbctl --json run vector-sun x=1").out,
        "{\"error\":{\"code\":\"NOT_FOUND\",\"message\":\"no kernel 'vector-sun'; did you mean "
        "'vector-sum'?\",\"retryable\":false}}\n");
}

Test(gbctl, every_command_prints_valid_json)
{
    daemon_start(CPU_ONLY);
    const char *commands[] = {"status",
                              "devices",
                              "kernel list",
                              "kernel show vector-sum",
                              "kernel warm vector-sum",
                              text("kernel add %s", built("examples/normalize.kernel")),
                              "run normalize x=3,4 --dry-run",
                              "run normalize x=3,4 length=0",
                              "kernel remove normalize",
                              "--bogus",
                              "'\"\t'"};
    for (size_t i = 0; i < GB_COUNT(commands); i++)
        expect_text(shell("gbctl --json %s | python3 -c 'import json, sys; "
                          "print(type(json.load(sys.stdin)))'",
                          commands[i])
                        .out,
                    "<class 'dict'>\n");
}

Test(gbctl, the_exit_status_says_whose_fault_it_is)
{
    expect_number(shell("gbctl status").exit, 3);
    daemon_start(CPU_ONLY);
    static const struct {
        const char *words;
        int exit;
        const char *message;
    } CASES[] = {
        {"run vector-sum x=", 1, "INVALID_ARGUMENT: vector-sum needs n > 0"},
        {"run vector-sum", 1, "x is missing"},
        {"run vector-sum y=1", 1, "no argument 'y'"},
        {"run vector-add a=1,2 b=1", 1, "b has 1 element, but a sets n to 2"},
        {"run vector-sum x=1,two", 2, "x: 'two' is not a number"},
        {"run vector-sum x=@missing.csv", 2, "cannot read missing.csv"},
        {"run vector-sum x=1 -o summ=out.csv", 2, "did you mean 'sum'?"},
        {"run vector-sum x=1 -o sum=out.xls", 2, "an output ends in"},
        {"run vector-sum x=1 --backend metal", 2, "no backend 'metal'"},
        {"run vector-sum x=1 --no-falback", 2, "did you mean '--no-fallback'?"},
        {"stauts", 2, "did you mean 'status'?"},
        {"status --dry-run", 2, "does not take --dry-run"},
        {"kernel show", 2, "usage: gbctl kernel show ID"},
        {"kernel add missing.kernel", 2, "cannot read"},
        {"run vector-sum x=1 >/dev/full", 2, "cannot write"},
    };
    for (size_t i = 0; i < GB_COUNT(CASES); i++) {
        shell_result ran = shell("gbctl %s", CASES[i].words);
        expect_within(ran.err, CASES[i].message);
        expect_number(ran.exit, CASES[i].exit);
        expect_text(ran.out, "");
    }
}

Test(gbctl, outputs_read_back_exactly_from_every_format)
{
    daemon_start(CPU_ONLY);
    const char *wanted = shell("gbctl run vector-add a=0.1,1e-40,3.4e38,-0 b=0.2,0,0,-0").out;
    expect_text(wanted, "0.3\n9.99995e-41\n3.4e+38\n-0\n");
    const char *formats[] = {"npy", "csv", "tsv", "txt", "json", "bin"};
    for (size_t i = 0; i < GB_COUNT(formats); i++)
        expect_text(shell("gbctl run vector-add a=0.1,1e-40,3.4e38,-0 b=0.2,0,0,-0 -o c=c.%s && "
                          "gbctl run vector-add a=@c.%s b=-0,-0,-0,-0",
                          formats[i], formats[i])
                        .out,
                    wanted);
}

Test(gbctl, numpys_files_round_trip)
{
    if (shell("$GB_PYTHON -c 'import numpy'").exit != 0)
        cr_skip_test("NumPy is not installed");
    daemon_start(CPU_ONLY);
    shell_result ran = shell("$GB_PYTHON %s", source("tests/integration/npy_round_trip.py"));
    expect_text(ran.err, "");
    expect_text(ran.out, "ok\n");
}

Test(gbctl, the_examples_run)
{
    daemon_start(CPU_ONLY);
    expect_text(shell("%s", built("examples/sum")).out, "6 and 60, on cpu:0\n");
    expect_text(shell("gbctl kernel add %s", built("examples/normalize.kernel")).out,
                "added normalize: ready on cpu:0\n");
    write_file("rows.csv", "3,4\n0,2\n");
    expect_text(shell("gbctl run normalize x=@rows.csv length=10").out, "6,8\n0,10\n");
}
