http_test_support = static_library('http-test-support', 'site.cpp', 'frames.cpp',
  dependencies: [test_support.partial_dependency(compile_args: true, includes: true), gyre_http],
)

http_tests = [
  'body',
  'connection',
  'deadline',
  'decoding',
  'gzip',
  'handler',
  'large_file',
  'listen',
  'loop',
  'refusal',
  'response',
  'shutdown',
  'static',
  'websocket_handshake',
  'websocket_protocol',
]
if counts_allocations
  http_tests += 'allocation'
endif

suites += {'http': {
  'dependencies': declare_dependency(link_with: http_test_support, dependencies: [gyre_http, zlib]),
  'tests': http_tests,
}}
