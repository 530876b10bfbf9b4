# The faults stand in for glibc's functions, and the soak asks glibc for the size of the heap.
if not openssl.found() or not is_linux or cpp.get_define('__GLIBC__', prefix: '#include <features.h>') == ''
  subdir_done()
endif

suites += {'stress': {
  'dependencies': declare_dependency(
    compile_args: poller == 'epoll' ? '-DPOLLER_IS_EPOLL' : [],
    link_with: http_test_support,
    dependencies: gyre_http,
  ),
  # A sanitizer's shadow of memory would break any cap.
  'tests': ['fault', 'soak'] + (get_option('b_sanitize') == 'none' ? ['limits'] : []),
  'parts': {
    'fault': ['stress/fault_rounds.cpp', 'stress/faults.cpp'],
    'soak': ['stress/soak_clients.cpp', 'stress/soak_servers.cpp'],
  },
}}
