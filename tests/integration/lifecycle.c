#include "tests/integration/integration.h"

SUITE(lifecycle);

Test(lifecycle, sigterm_lets_running_jobs_finish_and_refuses_new_ones)
{
    daemon_start(CPU_ONLY);
    add("k", NATIVE, "");
    trial busy[2];
    occupy_cpu(busy, "k", 1500);
    kill(daemon_.pid, SIGTERM);
    eventually(strcmp(status_now()->state, "draining") == 0);
    trial late = trial_run("k", 1, NULL);
    expect_failed(late, GB_UNAVAILABLE, "shutting down");
    expect(late.err.retryable);
    expect(trial_finish(&busy[0]) == GB_OK && trial_finish(&busy[1]) == GB_OK);
    expect_number(daemon_stop(0), 0);
    expect(access("gb.sock", F_OK) != 0 && access("gb.sock.lane", F_OK) != 0);
}

Test(lifecycle, the_drain_has_a_time_limit_and_still_answers)
{
    daemon_start(CPU_ONLY "--set daemon.drain_timeout=100ms");
    add("k", NATIVE, "");
    trial busy[2];
    occupy_cpu(busy, "k", 3600000);
    pid_t worker = (pid_t)device_now("cpu:0")->worker_pids[0];
    expect_number(daemon_stop(SIGTERM), 0);
    trial_finish(&busy[0]);
    expect_failed(busy[0], GB_UNAVAILABLE, "the daemon is shutting down");
    expect(!process_is_alive(worker));
}

Test(lifecycle, a_reload_drops_nothing_and_a_bad_file_changes_nothing)
{
    write_file("gb.conf", "[limits]\nmessage = 1MiB\n");
    daemon_start(CPU_ONLY "--config gb.conf");
    add("k", NATIVE, "");
    trial busy[2];
    occupy_cpu(busy, "k", 300);
    write_file("gb.conf", "[limits]\nmessage = 2MiB\n");
    kill(daemon_.pid, SIGHUP);
    eventually(status_now()->message_limit_bytes == 2 * GB_MIB);
    write_file("gb.conf", "[limits]\nmessage = 3MiB\njobs = many\n");
    kill(daemon_.pid, SIGHUP);
    eventually(strstr(daemon_log(), "keeping the old configuration: gb.conf:3:"));
    expect_number(status_now()->message_limit_bytes, 2 * GB_MIB);
    expect(trial_finish(&busy[0]) == GB_OK && trial_finish(&busy[1]) == GB_OK);
}

Test(lifecycle, a_second_daemon_refuses_to_start_and_harms_nothing)
{
    daemon_start(CPU_ONLY);
    shell_result second = shell("gpubridged --listen %s --state-dir state", daemon_.url);
    expect_number(second.exit, 1);
    expect_within(second.err, "another gpubridged is listening");
    expect_serving();
}

Test(lifecycle, a_file_at_the_sockets_path_is_left_alone)
{
    write_file("gb.sock", "precious");
    expect_within(shell("gpubridged --listen %s --state-dir state", daemon_.url).err,
                  "is not a socket");
    expect_text(read_file("gb.sock"), "precious");
}

Test(lifecycle, needs_no_configuration)
{
    shell_result ran =
        shell("unset GPUBRIDGE_URL; export XDG_RUNTIME_DIR=$PWD XDG_STATE_HOME=$PWD/home\n"
              "gpubridged 2>daemon.log & pid=$!\n"
              "for i in $(seq 600); do [ -S gpubridge/gpubridge.sock ] && break; sleep 0.05; done\n"
              "gbctl run vector-sum x=1,2,3,4 --provider cpu; kill $pid; wait $pid");
    expect_text(ran.out, "10\n");
    expect(ran.exit == 0 && access("home/gpubridge/kernels", F_OK) == 0);
}

Test(lifecycle, check_config_names_the_file_the_line_and_the_fix)
{
    static const char *const CASES[][2] = {
        {"[limits]\nmesage = 1MiB",
         "gb.conf:2: no key 'mesage' in [limits]; did you mean 'message'?"},
        {"[limit]", "gb.conf:1: no section [limit]; did you mean 'limits'?"},
        {"[daemon]\nattempts = 2", "'attempts' belongs in [faults]"},
        {"[limits]\nmessage = 64", "not a size"},
        {"[workers]\ncpu = 1", "cpu must be at least 2"},
        {"[placement]\nprovider = metal", "no provider can be called 'metal'"},
        {"[daemon]\nlisten = tcp://0.0.0.0:5555", "both TLS and tokens"},
        {"[daemon]\nkernel_dir = nowhere", "cannot read the folder"},
        {"[access]\nadmin_group = no-such-group", "no group"},
    };
    for (size_t i = 0; i < GB_COUNT(CASES); i++) {
        write_file("gb.conf", CASES[i][0]);
        shell_result checked = shell("gpubridged --config gb.conf --check-config");
        expect_number(checked.exit, 1);
        expect_within(checked.err, CASES[i][1]);
    }
    expect_within(shell("gpubridged --set jobs=1 --check-config").err, "SECTION.KEY=VALUE");
    expect_number(shell("gpubridged --set LIMITS.Jobs=1 --check-config").exit, 0);
}

Test(lifecycle, every_key_of_the_shipped_configuration_is_valid)
{
    shell_result checked =
        shell("sed -E 's/^#([a-z_]+ =)/\\1/' %s >gb.conf && grep -c '^[a-z]' gb.conf && "
              "gpubridged --config gb.conf --check-config",
              source("config/gpubridged.conf"));
    expect_text(checked.err, "");
    expect(strtol(checked.out, NULL, 10) > 40);
}
