#include <sys/stat.h>

#include "tests/integration/integration.h"

SUITE(catalog);

static void write_kernel(const char *path, const char *id, int b)
{
    write_file(
        path, text("[kernel]\nid = %s\narg = x: in f32[n]\narg = y: out f32[n]\narg = b: f32 = %d\n"
                   "arg = sleep_ms: i32 = 0\narg = n: i32\n[native]\nlibrary = %s\n",
                   id, b, built("tests/mischief.so")));
}

Test(catalog, a_swap_under_load_drops_nothing_and_old_jobs_keep_their_version)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "b=100");
    trial old[20];
    for (size_t i = 0; i < GB_COUNT(old); i++)
        trial_start(&old[i], gb, "k", 0, 50, NULL);
    add("k", NATIVE, "b=200");
    trial next = trial_run("k", 0, NULL);
    expect_result(next, 200);
    expect_ok(gb_remove_kernel(gb, "k", &err));
    for (size_t i = 0; i < GB_COUNT(old); i++) {
        trial_finish(&old[i]);
        expect_result(old[i], 100);
    }
    expect(trial_run("k", 0, NULL).outcome.code == GB_NOT_FOUND);
}

Test(catalog, a_version_that_does_not_compile_leaves_the_old_one_serving)
{
    daemon_start(WITH_POCL);
    need_pocl();
    add("k", OPENCL, "");
    gb_kernel *broken = mischief_kernel("k", 0, "");
    gb_kernel_opencl(broken, "#include \"h.h\"\n__kernel void k(void) { second_mistake; }");
    gb_kernel_include(broken, "h.h", "\nint f(void) { return first_mistake; }");
    expect_error(gb_add_kernel(gb, broken, &err), GB_INVALID_ARGUMENT,
                 "kernel.cl does not compile");
    expect_within(gb_kernel_log(broken), "h.h:2:");
    expect_within(gb_kernel_log(broken), "second_mistake");
    gb_kernel_free(broken);
    trial t = trial_run("k", 1, NULL);
    expect_result(t, 3);
}

Test(catalog, an_added_kernel_hides_a_built_in_one_until_it_is_removed)
{
    daemon_start(CPU_ONLY);
    expect_error(gb_remove_kernel(gb, "vector-sum", &err), GB_FAILED_PRECONDITION, "built in");
    add("vector-sum", NATIVE, "");
    expect_text(shell("gbctl run vector-sum x=1,2").out, "3\n5\n");
    expect_ok(gb_remove_kernel(gb, "vector-sum", &err));
    expect_serving();
    expect_error(try_add("../escape", NATIVE, ""), GB_INVALID_ARGUMENT, "not a valid kernel id");
}

Test(catalog, added_kernels_survive_kill_9_and_one_damaged_file)
{
    daemon_start(CPU_ONLY);
    const char *ids[] = {"kept", "removed", "damaged", "future"};
    for (size_t i = 0; i < GB_COUNT(ids); i++)
        add(ids[i], NATIVE, "b=7");
    expect_ok(gb_remove_kernel(gb, "removed", &err));
    daemon_stop(SIGKILL);
    expect_number(
        shell("cd state/kernels && truncate -s -1 damaged.gbk && echo >kept.gbk.1.partial && "
              "printf '\\2' | dd of=future.gbk bs=1 seek=8 conv=notrunc")
            .exit,
        0);
    daemon_start(CPU_ONLY);
    trial t = trial_run("kept", 1, NULL);
    expect_result(t, 9);
    expect_number(status_now()->kernels, BUILT_IN_KERNELS + 1);
    expect_within(daemon_log(), "damaged.gbk: it is damaged");
    expect_within(daemon_log(), "future.gbk: it has format version 2");
    expect_text(shell("ls state/kernels").out, "damaged.gbk\nfuture.gbk\nkept.gbk\n");
}

/* Written by version 0.1.0. Every later version must open it. */
Test(catalog, a_stored_kernel_of_format_1_opens)
{
    expect_number(
        shell("mkdir -p state/kernels && cp %s state/kernels", source("tests/data/nearest.gbk"))
            .exit,
        0);
    daemon_start(WITH_POCL);
    need_pocl();
    write_file("points.csv", "0,0\n5,5\n9,9\n");
    expect_text(shell("gbctl run nearest queries=6,5 points=@points.csv").out,
                "# index\n1\n# distance\n1\n");
}

Test(catalog, a_kernel_that_cannot_be_stored_is_not_added)
{
    daemon_start(CPU_ONLY);
    expect_number(shell("rmdir state/kernels").exit, 0);
    expect_error(try_add("k", NATIVE, ""), GB_NOT_FOUND, "cannot write");
    expect_number(status_now()->kernels, BUILT_IN_KERNELS);
}

Test(catalog, a_reload_follows_the_kernel_folders)
{
    must(gb_folder_make("kernels", 0700, &err));
    write_kernel("kernels/a.kernel", "a", 10);
    write_kernel("kernels/b.kernel", "b", 20);
    write_file("kernels/broken.kernel", "[kernel]\nbogus = 1\n");
    daemon_start(CPU_ONLY "--set daemon.kernel_dir=kernels");
    expect_within(daemon_log(), "broken.kernel:2: no key 'bogus'");
    expect_text(shell("gbctl run a x=0 && gbctl run b x=0").out, "10\n20\n");
    write_kernel("kernels/a.kernel", "a", 11);
    write_kernel("kernels/broken.kernel", "c", 30);
    unlink("kernels/b.kernel");
    kill(daemon_.pid, SIGHUP);
    eventually(strcmp(shell("gbctl run a x=0; gbctl run b x=0; gbctl run c x=0").out, "11\n30\n") ==
               0);
}

Test(catalog, a_damaged_cache_is_compiled_anew)
{
    daemon_start(WITH_POCL "--set daemon.cache_dir=cache");
    need_pocl();
    add("k", OPENCL, "");
    expect_number(shell("truncate -s 3000 cache/*/*.bin").exit, 0);
    trial t = trial_run("k", 1, NULL);
    expect_result(t, 3);
}
