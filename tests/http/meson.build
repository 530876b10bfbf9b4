http_test_support = static_library('http-test-support', 'site.cpp', '../support/client.cpp',
  dependencies: [test_support.partial_dependency(compile_args: true, includes: true), gyre_http],
)

http_tests = [
  'body',
  'connection',
  'deadline',
  'handler',
  'listen',
  'loop',
  'refusal',
  'shutdown',
]
# It replaces operator new, as the sanitizers do, and ASan turns the block cache off.
if get_option('b_sanitize') == 'none'
  http_tests += 'allocation'
endif

suites += {'http': {
  'dependencies': declare_dependency(link_with: http_test_support, dependencies: gyre_http),
  'tests': http_tests,
}}
