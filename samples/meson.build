samples = {
  'hello': gyre_http,
  'contexts': gyre_runtime,
  'context_data': gyre_runtime,
  'blocked_loop': gyre_runtime,
  'async_start': gyre_http,
  'deployer': gyre_runtime,
  'config': gyre_runtime,
  'worker': gyre_runtime,
  'offload': gyre_runtime,
  'mixed_threading': gyre_runtime,
  'embedded': gyre_runtime,
  'order_book': gyre_runtime,
  'http_get': gyre_http,
  'reverse_proxy': gyre_http,
  'echo_server': gyre_net,
  'tcp_proxy': gyre_net,
  'udp_feed': gyre_net,
  'http_playground': gyre_http,
  'rest_api': gyre_http,
  'chat': [gyre_http, get_variable('gyre_nats', [])],
}
if is_variable('gyre_nats')
  samples += {'cluster': gyre_nats}
endif

sample_sources = []
foreach name, layer : samples
  sample_sources += f'@name@.cpp'
endforeach
pool = static_library('samples', sample_sources,
  cpp_args: is_variable('gyre_nats') ? '-DSAMPLES_HAVE_NATS' : [],
  dependencies: gyre_runtime.partial_dependency(compile_args: true, includes: true),
  kwargs: object_pool,
)

sample_programs = []
foreach name, layer : samples
  sample_programs += executable(name,
    objects: pool.extract_objects(f'@name@.cpp'),
    dependencies: layer,
    # Without libdw, a stack trace names only the functions that a program exports.
    export_dynamic: name == 'blocked_loop',
  )
  if name == 'reverse_proxy'
    reverse_proxy = sample_programs[-1]  # the benchmarks run it
  endif
endforeach
