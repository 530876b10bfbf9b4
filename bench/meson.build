google_benchmark = dependency('benchmark', required: get_option('benchmarks'), include_type: 'system')
if not google_benchmark.found()
  subdir_done()
endif

harness = declare_dependency(
  compile_args: cpp.get_supported_arguments('-Wno-c2y-extensions'),  # for the __COUNTER__ in its macros
  link_with: static_library('bench-support', 'support/harness.cpp', 'support/latency.cpp', 'support/main.cpp',
    include_directories: private_headers,
    dependencies: google_benchmark,
  ),
  include_directories: private_headers,
  dependencies: [google_benchmark, dependency('threads')],
)

asio = dependency('asio', method: 'pkg-config', required: false, include_type: 'system')
if not asio.found() and cpp.has_header('asio.hpp')
  asio = declare_dependency()
endif
if asio.found()
  # Asio 1.22 does not notice that Clang has standard coroutines.
  asio = declare_dependency(dependencies: asio, compile_args: '-DASIO_HAS_CO_AWAIT=1')
endif
libuv = dependency('libuv', required: false, include_type: 'system')

loop_sources = ['loop/rows.cpp', 'loop/gyre_bench.cpp']
foreach name, peer : {'asio': asio, 'libuv': libuv}
  if peer.found()
    loop_sources += f'loop/@name@_bench.cpp'
  else
    message(f'The benchmarks skip @name@, which is not installed')
  endif
endforeach

# The sources and dependencies of each program. bench/compare runs all that are declared here.
programs = {
  'loop': [loop_sources, [gyre_runtime, asio, libuv]],
  'json': ['json_bench.cpp', [gyre_runtime, simdjson]],
  'bus': [['bus_bench.cpp', 'loop/rows.cpp'], gyre_runtime],
  'deploy': ['deploy_bench.cpp', gyre_runtime],
}
if host_machine.system() == 'linux'
  # Runs a server in a process of its own and loads it, whatever the protocol.
  server_rig = declare_dependency(
    link_with: static_library('bench-server',
      'server/channel.cpp', 'server/entries.cpp', 'server/load.cpp', 'server/server_process.cpp',
      dependencies: harness,
    ),
  )

  http_sources = ['http/messages.cpp', 'http/rows.cpp', 'http/gyre_bench.cpp', 'http/floor_bench.cpp',
                  'http/floor_llhttp_bench.cpp', 'http/netty_bench.cpp', 'http/client_rows.cpp',
                  'http/gyre_client_bench.cpp']
  http_sources += 'http/router_bench.cpp'
  h2o = dependency('libh2o-evloop', required: false, include_type: 'system')
  if h2o.found()
    h2o = declare_dependency(dependencies: [h2o, dependency('openssl')], compile_args: '-DH2O_USE_LIBUV=0')
    http_sources += 'http/h2o_bench.cpp'
  endif
  nginx_program = find_program('nginx', dirs: '/usr/sbin', required: false)
  nginx = declare_dependency()
  if nginx_program.found()
    nginx = declare_dependency(compile_args: '-DNGINX_PROGRAM="@0@"'.format(nginx_program.full_path()))
    http_sources += 'http/nginx_bench.cpp'
  endif
  libcurl = dependency('libcurl', required: false, include_type: 'system')
  if libcurl.found()
    http_sources += 'http/curl_bench.cpp'
  endif
  proxy = declare_dependency()
  if nginx_program.found() and get_option('samples')
    # The empty header only has the sample built first.
    proxy = declare_dependency(
      compile_args: '-DREVERSE_PROXY_PROGRAM="@0@"'.format(meson.project_build_root() / 'samples/reverse_proxy'),
      sources: custom_target(output: 'proxy_built.hpp', command: ['touch', '@OUTPUT@'], depends: reverse_proxy),
    )
    http_sources += 'http/proxy_bench.cpp'
  endif
  programs += {'http': [http_sources, [server_rig, gyre_http, llhttp, h2o, nginx, libcurl, proxy]]}
  programs += {'websocket': ['websocket_bench.cpp', [server_rig, gyre_http]]}

  if openssl.found()
    net_sources = ['net/rows.cpp', 'net/tls.cpp', 'net/gyre_bench.cpp']
    foreach name, peer : {'asio': asio, 'libuv': libuv}
      net_sources += peer.found() ? [f'net/@name@_bench.cpp'] : []
    endforeach
    programs += {'net': [net_sources, [server_rig, gyre_net, openssl, asio, libuv]]}
  endif

  nats_server = find_program('nats-server', dirs: '/usr/sbin', required: false)
  if is_variable('gyre_nats') and nats_server.found()
    nats_path = declare_dependency(compile_args: '-DNATS_SERVER="@0@"'.format(nats_server.full_path()))
    programs += {'nats': ['nats_bench.cpp', [server_rig, gyre_nats, libnats, nats_path]]}
  endif
else
  message('The benchmarks skip servers: the floor and the pinning to cores need Linux')
endif

foreach name, program : programs
  benchmark(name, executable(f'@name@_bench', program[0], dependencies: [harness, program[1]]), timeout: 0)
endforeach

executable('footprint_probe', 'footprint/probe.cpp', dependencies: gyre_runtime)
