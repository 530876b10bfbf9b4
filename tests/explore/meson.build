# The engine stands in for parts of Clang's ThreadSanitizer, glibc and libstdc++.
if (cpp.get_id() != 'clang' or meson.is_cross_build() or host_machine.endian() != 'little'
    or get_option('b_sanitize') != 'none'
    or not cpp.has_header('sys/single_threaded.h') or cpp.get_define('__GLIBCXX__', prefix: '#include <version>') == '')
  subdir_done()
endif

merging = is_merged ? ['unity=on', 'unity_size=20'] : ['unity=off']

engine = shared_library('explore-engine',
  'engine/address_space.cpp',
  'engine/compiler_hooks.cpp',
  'engine/memory_model.cpp',
  'engine/run.cpp',
  'engine/scheduler.cpp',
  'engine/search.cpp',
  'engine/system_hooks.cpp',
  include_directories: private_headers,
  dependencies: fmt,
  # It must not use the program's copies of templates, which have the hooks in them.
  link_args: '-Wl,-Bsymbolic',
  override_options: merging + ['optimization=2'],
  build_by_default: false,
)

replaced = ['block_cache.cpp', 'cpu_time.cpp', f'poller_@poller@.cpp', 'system_linux.cpp']  # by stand_ins.cpp
explored_sources = []
foreach source : runtime_sources
  if import('fs').name(source) not in replaced
    explored_sources += source
  endif
endforeach

explored = {
  'include_directories': [include_directories('shim'), public_headers, private_headers],
  'cpp_args': ['-fsanitize=thread', '-mllvm', '-tsan-instrument-func-entry-exit=0', '-g1', '-ffunction-sections'],
  'cpp_pch': precompiled,
  'dependencies': [fmt, runtime_dependencies],
  'override_options': merging + ['optimization=0'],
  'build_by_default': false,
}

test('races',
  executable('explore',
    'bus_races.cpp',
    'context_races.cpp',
    'main.cpp',
    'queue_races.cpp',
    'stand_ins.cpp',
    'worker_races.cpp',
    link_with: [engine, static_library('explored-runtime', explored_sources, kwargs: explored)],
    # Each run restores the program's variables, which would undo a lazy binding.
    link_args: ['-Wl,-z,now', '-Wl,--gc-sections'],
    kwargs: explored,
  ),
  suite: 'explore',
  timeout: 300,
)
