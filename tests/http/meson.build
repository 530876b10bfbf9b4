# Debian's package is for Debian's Python, which may not be the first on the path.
websockets_python = ''
foreach name : ['/usr/bin/python3', 'python3']
  python = find_program(name, required: false)
  if python.found() and run_command(python, '-c', 'import websockets', check: false).returncode() == 0
    websockets_python = python.full_path()
    break
  endif
endforeach
if websockets_python == ''
  warning('''The tests against Python's websockets are left out, since it is not installed''')
endif

http_test_support = static_library('http-test-support', 'site.cpp', 'frames.cpp',
  cpp_args: [f'-DWEBSOCKETS_PYTHON="@websockets_python@"', '-DHTTP_TESTS="@0@"'.format(meson.current_source_dir())],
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
  'field_bytes',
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
  'websocket_client',
  'websocket_handshake',
  'websocket_protocol',
  'websocket_socket',
]
if openssl.found()
  http_tests += ['tls', 'tls_file', 'websocket_tls']
endif
if websockets_python != ''
  http_tests += 'websocket_python'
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
  'dependencies': declare_dependency(link_with: http_test_support, dependencies: [
    gyre_http, real_server, zlib, llhttp.partial_dependency(compile_args: true, includes: true),
  ]),
  'tests': http_tests,
}}
