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
                              "top --interval 1ms",
                              "bench vector-sum x=1 --duration 1ms",
                              "bench vector-sum",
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
    shell_result alone = shell("gbctl status");
    expect_number(alone.exit, 3);
    expect_within(alone.err, "gb.sock");
    expect_within(alone.err, "start one with 'gpubridged'");
    write_file("one.csv", "1\n");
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
        {"run vector-sum x=1 summ=2", 1, "did you mean 'sum'?"},
        {"run vector-add a=@- b=@- <one.csv", 2, "only one argument can read standard input"},
        {"run vector-sum x=1 --concurrency 1,2", 2, "only bench takes a list"},
        {"bench vector-sum x=1 --concurrency 1,0", 2, "it must be at least 1"},
        {"bench vector-sum", 1, "x is missing"},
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

Test(gbctl, what_is_passed_over_gets_a_remark)
{
    daemon_start(CPU_ONLY);
    write_file("a:b.csv", "Title\nname,x,y\nann,1,2\n,,\nbob,3,4\n");
    shell_result ran = shell("gbctl run vector-add a=@a:b.csv:x b=@-:3 <a:b.csv");
    expect_text(ran.out, "3\n7\n");
    expect_text(ran.err, "gbctl: a:b.csv: line 1 is taken as a heading\n"
                         "gbctl: a:b.csv: passed over 1 blank row, from line 4\n"
                         "gbctl: standard input: lines 1 to 2 are taken as headings\n"
                         "gbctl: standard input: passed over 1 blank row, from line 4\n");
}

Test(gbctl, files_read_the_same_in_every_encoding)
{
    static const char *const ENCODINGS[] = {"utf-8-sig", "utf-16", "utf-16-le", "utf-16-be",
                                            "utf-32"};
    daemon_start(CPU_ONLY);
    write_file("x.csv", "n;größe 📏\na;1,5\nb;2\n");
    write_file("x.json", " [1.5,\n2]\n");
    write_file("größe.cu", "// größe\n#include \"two.h\"\n"
                           "__global__ void twice(float *x) { x[threadIdx.x] *= TWO; }\n");
    write_file("two.h", "#define TWO 2\n");
    write_file("k.kernel", "  [Kernel] ; größe\n\tID = twice # a note\n  Arg = x: inout f32[2]\n"
                           "threads = 2\nGROUP = 2\n[CUDA]\nsource = größe.cu\n");
    write_file("g.json", "{\"Buffers\": {\"x\": \"f32[n]\"}, // größe\n\"NODES\": [\n"
                         "  {\"name\": \"x\", \"Op\": \"write\", \"buffer\": \"x\"}, # a note\n"
                         "  {\"name\": \"y\", \"op\": \"read\", \"buffer\": \"x\"}]}\n");
    write_file("d.conf", "[Daemon] # größe\n  Backend = cpu ; a note\n");
    write_file("save.py",
               "import os, sys\nos.makedirs('ü', exist_ok=True)\nfor name in sys.argv[2:]:\n"
               "    with open('ü/' + name, 'w', encoding=sys.argv[1], newline='\\r\\n') as file:\n"
               "        file.write(open(name, encoding='utf-8').read())\n");
    for (size_t i = 0; i < GB_COUNT(ENCODINGS); i++) {
        expect_text(
            shell("python3 save.py %s x.csv x.json *.cu two.h k.kernel g.json d.conf", ENCODINGS[i])
                .err,
            "");
        expect_text(shell("gbctl run vector-sum 'x=@ü/x.csv:größe 📏' | xargs").out, "1.5 2\n");
        expect_text(shell("cat ü/x.json | gbctl run vector-sum x=@-").out, "3.5\n");
        expect_text(shell("gbctl graph run ü/g.json x=@ü/x.json").out, "1.5\n2\n");
        expect_number(shell("gpubridged --config ü/d.conf --check-config").exit, 0);
        expect_text(shell("gbctl kernel add ü/k.kernel >&2 && gbctl run twice x=1,2").out,
                    "2\n4\n");
    }
    expect_within(shell("printf '\\377\\3761\\0\\n\\0\\0\\330' | gbctl run vector-sum x=@-").err,
                  "standard input: line 2 is not valid UTF-16 text");
}

Test(gbctl, what_is_too_large_or_too_deep_is_refused)
{
    daemon_start(CPU_ONLY);
    expect_text(shell("truncate -s 20G huge.csv huge.json huge.npy && "
                      "head -c 1000000 /dev/zero | tr '\\0' '[' >deep.json && "
                      "yes words | head -n 5000 >words.txt && "
                      "printf \"\\223NUMPY\\1\\0\\52\\0{'descr':'<f4','shape':(9999999999999,9)} "
                      "\" >liar.npy")
                    .err,
                "");
    static const char *const CASES[][2] = {
        {"run vector-sum x=@huge.csv", "huge.csv is not text"},
        {"run vector-sum x=@huge.json", "line 1, column 1"},
        {"run vector-sum x=@huge.npy", "it is not a .npy file"},
        {"run vector-sum x=@liar.npy", "it has 0 bytes of data"},
        {"run vector-sum x=@/dev/zero", "/dev/zero is not text"},
        {"run vector-sum x=@words.txt", "no row of numbers near its start"},
        {"run vector-sum x=@deep.json", "line 1, column 9: it nests more than 8 deep"},
        {"run vector-sum x=random:9999999,9999999", "more than half of this machine's memory"},
        {"graph check deep.json", "maximum parsing depth"},
        {"graph check huge.json", "is larger than 64"},
    };
    for (size_t i = 0; i < GB_COUNT(CASES); i++) {
        shell_result ran = shell("gbctl %s", CASES[i][0]);
        expect_within(ran.err, CASES[i][1]);
        expect_number(ran.exit, 2);
    }
}

/* A Python expression over a command's JSON, which is `j`. */
static const char *ask(const char *command, const char *expression)
{
    return shell("gbctl --json %s | python3 -c 'import json, sys; j = json.load(sys.stdin); "
                 "print(%s)'",
                 command, expression)
        .out;
}

Test(gbctl, bench_accounts_for_every_job)
{
    daemon_start(CPU_ONLY);
    const char *counted =
        ask("bench vector-sum x=random:64 --concurrency 1,8 --duration 50ms",
            "[(r[\"concurrency\"], r[\"errors\"], r[\"jobs_per_s\"] > 0, r[\"batch_size\"] >= 1, "
            "0 < r[\"p50_us\"] <= r[\"p90_us\"] <= r[\"p99_us\"]) for r in j[\"results\"]], "
            "1 + sum(r[\"jobs\"] for r in j[\"results\"])");
    expect_text(counted, text("[(1, 0, True, True, True), (8, 0, True, True, True)] %llu\n",
                              (unsigned long long)status_now()->jobs->succeeded));
    expect_text(
        shell("gbctl bench vector-sum x=1 --duration 1ms | awk 'NR > 1 {print $1, $NF}' | xargs")
            .out,
        "CONCURRENCY ERRORS 1 0 4 0 16 0 64 0\n");

    add("k", NATIVE, "");
    write_file("second-fails.csv", text("1,1\n%d\n", REFUSE));
    shell_result ran = shell("gbctl bench k x=@second-fails.csv --concurrency 2 --duration 1ms");
    expect_within(ran.err, "the first error was");
    expect_number(ran.exit, 1);
}

Test(gbctl, top_shows_work_and_faults)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    expect_serving();
    trial_run("k", CRASH, NULL);
    trial spinning;
    trial_start(&spinning, gb, "k", SPIN, 0, NULL);
    eventually(device_now("cpu:0")->running == 1);
    expect_text(ask("top --interval 1ms", "j[\"succeeded\"], j[\"devices\"][0][\"running\"], "
                                          "[(k[\"id\"], k[\"active\"], k[\"failed\"], "
                                          "k[\"faults\"] > 0) for k in j[\"kernels\"][:1]]"),
                "1 1 [('k', 1, 1, True)]\n");
    expect_text(
        shell("gbctl top --interval 1ms --count 2 | awk '$1 == \"vector-sum\" {print $2, $4}'").out,
        "0.0 1\n0.0 1\n");
    gb_cancel(spinning.call);
    trial_finish(&spinning);
}

Test(gbctl, a_terminal_gets_progress_short_results_and_a_live_view)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "batch=n");
    shell_result ran = shell("python3 %s %d", source("tests/integration/terminal.py"), SPIN);
    expect_text(ran.err, "");
    expect_text(ran.out, "ok\n");
    eventually(status_now()->jobs->active == 0);
}
