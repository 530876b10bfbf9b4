fuzz_targets = ['client', 'fields', 'json', 'server', 'url', 'websocket']

fuzz_support = ['fuzz.cpp', 'message.cpp', 'rig.cpp', '../support/folder.cpp']
fuzz_sources = fuzz_support
foreach name : fuzz_targets
  fuzz_sources += f'@name@_fuzz.cpp'
endforeach
fuzz_pool = static_library('fuzz', fuzz_sources,
  include_directories: private_headers,
  dependencies: [gyre_http.partial_dependency(compile_args: true, includes: true), zlib],
  kwargs: object_pool,
)

foreach name : fuzz_targets
  executable(f'@name@_fuzz',
    objects: fuzz_pool.extract_objects(fuzz_support, f'@name@_fuzz.cpp'),
    link_args: '-fsanitize=fuzzer',
    dependencies: [gyre_http, zlib],
  )
endforeach
