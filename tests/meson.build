doctest = dependency('doctest', required: get_option('tests'), include_type: 'system')
if not doctest.found()
  subdir_done()
endif

doctest_arguments = ['-DDOCTEST_CONFIG_USE_STD_HEADERS', '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS']
# Its macros use __COUNTER__, and with Clang older releases include <ciso646>, which warns that it is obsolete.
doctest_arguments += cpp.get_id() == 'clang' ? cpp.get_supported_arguments('-Wno-c2y-extensions', '-Wno-cpp') : []
test_support = declare_dependency(
  link_whole: static_library('test-support', 'support/main.cpp', 'support/support.cpp',
    include_directories: private_headers,
    cpp_args: doctest_arguments,
    dependencies: [doctest, gyre_runtime],
  ),
  # Only the programs that use these take them.
  link_with: static_library('test-tools',
    'support/certificates.cpp', 'support/client.cpp', 'support/folder.cpp', 'support/held_port.cpp',
    'support/process.cpp', 'support/traffic.cpp',
    include_directories: private_headers,
    cpp_args: doctest_arguments,
    cpp_pch: precompiled,
    dependencies: [doctest, gyre_runtime],
  ),
  include_directories: private_headers,
  compile_args: doctest_arguments,
  dependencies: doctest,
)

# Counting replaces operator new, as the sanitizers do, and ASan turns the block cache off.
counts_allocations = get_option('b_sanitize') == 'none'

# Each folder adds a suite: its test files, each of which is one program, and what those need. Its `parts`
# are more sources for one program alone.
suites = {}
subdir('runtime')
subdir('net')
subdir('http')
if get_option('samples')
  subdir('samples')
endif
subdir('nats')
subdir('explore')
subdir('stress')

foreach folder, suite : suites
  sources = []
  foreach name : suite['tests']
    sources += [f'@folder@/@name@_test.cpp'] + suite.get('parts', {}).get(name, [])
  endforeach
  if sources == []
    continue
  endif
  needs = declare_dependency(dependencies: [test_support, suite['dependencies']])
  pool = static_library(f'@folder@-tests', sources,
    dependencies: needs.partial_dependency(compile_args: true, includes: true),
    # The runtime's hot paths are in its headers, so its tests see them as users' builds do. The other layers
    # are in their libraries, and their tests compile in a third of the time without optimisation.
    kwargs: object_pool + {'override_options': ['unity=off'] + (folder == 'runtime' ? [] : ['optimization=0'])},
  )

  foreach name : suite['tests']
    program = executable(f'@folder@_@name@_test',
      objects: pool.extract_objects(f'@folder@/@name@_test.cpp', suite.get('parts', {}).get(name, [])),
      dependencies: needs,
      # Without libdw, a stack trace names only the functions that a program exports.
      export_dynamic: name == 'checker',
    )
    test(name, program, suite: folder, depends: suite.get('programs', []), timeout: 300)
  endforeach
endforeach
