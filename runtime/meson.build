fmt = dependency('fmt', version: '>=9', include_type: 'system')
simdjson = dependency('simdjson', version: '>=3', include_type: 'system')
threads = dependency('threads')

runtime_sources = files(
  'error.cpp',
)
subdir('json')

runtime_library = library('gyre-runtime', runtime_sources,
  include_directories: [public_headers, private_headers],
  dependencies: [fmt, simdjson, threads],
)
gyre_runtime = declare_dependency(
  link_with: runtime_library,
  include_directories: public_headers,
  dependencies: [fmt, threads],
)
