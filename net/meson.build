net_library = library('gyre-net',
  'acceptor.cpp',
  'connection.cpp',
  'listener.cpp',
  'resolver.cpp',
  'socket_address.cpp',
  'system_calls.cpp',
  include_directories: private_headers,
  dependencies: gyre_runtime,
)
gyre_net = declare_dependency(link_with: net_library, dependencies: gyre_runtime)
