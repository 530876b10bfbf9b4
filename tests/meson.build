doctest = dependency('doctest', required: get_option('tests'), include_type: 'system')
if not doctest.found()
  subdir_done()
endif

doctest_arguments = ['-DDOCTEST_CONFIG_USE_STD_HEADERS', '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS']
test_support = declare_dependency(
  link_whole: static_library('test-support', 'support/main.cpp', 'support/support.cpp',
    include_directories: private_headers,
    cpp_args: doctest_arguments,
    dependencies: [doctest, gyre_runtime],
  ),
  include_directories: private_headers,
  compile_args: doctest_arguments,
  dependencies: doctest,
)

# Counting replaces operator new, as the sanitizers do, and ASan turns the block cache off.
counts_allocations = get_option('b_sanitize') == 'none'

# Each folder adds a suite: its test files, each of which is one program, and what those need.
suites = {}
subdir('runtime')
subdir('http')
if get_option('samples')
  subdir('samples')
endif

foreach folder, suite : suites
  foreach name : suite['tests']
    program = executable(f'@folder@_@name@_test', f'@folder@/@name@_test.cpp',
      dependencies: [test_support, suite['dependencies']],
    )
    test(name, program, suite: folder, depends: suite.get('programs', []), timeout: 300)
  endforeach
endforeach
