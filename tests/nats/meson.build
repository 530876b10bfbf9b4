if not is_variable('gyre_nats')
  subdir_done()
endif
nats_server = find_program('nats-server', dirs: '/usr/sbin', required: get_option('tests').enabled())
libcrypto = dependency('libcrypto', version: '>=3', required: get_option('tests').enabled(), include_type: 'system')
if not (nats_server.found() and libcrypto.found())
  subdir_done()
endif

nats_test_support = static_library('nats-test-support', 'operator.cpp', 'servers.cpp',
  cpp_args: '-DNATS_SERVER="@0@"'.format(nats_server.full_path()),
  cpp_pch: precompiled,
  dependencies: [test_support.partial_dependency(compile_args: true, includes: true), gyre_nats, libcrypto, libnats],
)

suites += {'nats': {
  'dependencies': [
    declare_dependency(link_with: nats_test_support, dependencies: [gyre_nats, libcrypto, libnats]),
    get_variable('child_support', []),
  ],
  'programs': get_variable('sample_programs', []),
  'tests': ['fault', 'join', 'message', 'wire'] + (get_option('samples') ? ['sample'] : []),
}}
