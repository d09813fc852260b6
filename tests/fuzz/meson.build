# Without -Dfuzz they are only compiled, which keeps them in step and under the linters.
foreach target : ['array_file', 'expression', 'graph_file', 'kernel_file', 'request']
  build_target('fuzz-' + target, target + '.c',
    target_type: get_option('fuzz') ? 'executable' : 'static_library',
    link_args: '-fsanitize=fuzzer', dependencies: [daemon_dep, gbctl_dep])
endforeach
