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
  'order_book': gyre_runtime,
}

sample_programs = []
foreach name, layer : samples
  # Without libdw, a stack trace names only the functions that a program exports.
  sample_programs += executable(name, f'@name@.cpp', dependencies: layer, export_dynamic: name == 'blocked_loop')
endforeach
