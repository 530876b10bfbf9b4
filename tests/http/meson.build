http_test_support = static_library('http-test-support', 'site.cpp', 'frames.cpp',
  dependencies: [test_support.partial_dependency(compile_args: true, includes: true), gyre_http],
)

http_tests = [
  'body',
  'client_message',
  'client_pool',
  'client_redirect',
  'client_stream',
  'connection',
  'deadline',
  'decoding',
  'gzip',
  'handler',
  'large_file',
  'hosted',
  'listen',
  'loop',
  'refusal',
  'response',
  'router',
  'shutdown',
  'stream',
  'static',
  'websocket_handshake',
  'websocket_protocol',
]
if openssl.found()
  http_tests += 'tls'
endif
if counts_allocations
  http_tests += 'allocation'
endif

nginx_program = find_program('nginx', dirs: '/usr/sbin', required: get_option('tests').enabled())
real_server = declare_dependency()
if openssl.found()
  http_tests += 'client_tls'
  if nginx_program.found()
    http_tests += 'client_nginx'
    real_server = declare_dependency(compile_args: '-DNGINX_PROGRAM="@0@"'.format(nginx_program.full_path()))
  endif
endif

suites += {'http': {
  'dependencies': declare_dependency(link_with: http_test_support, dependencies: [gyre_http, real_server, zlib]),
  'tests': http_tests,
}}
