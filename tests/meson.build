doctest = dependency('doctest', required: get_option('tests'), include_type: 'system')
if not doctest.found()
  subdir_done()
endif

doctest_arguments = ['-DDOCTEST_CONFIG_USE_STD_HEADERS', '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS']
test_support = declare_dependency(
  link_whole: static_library('test-support', 'support/main.cpp',
    include_directories: private_headers,
    cpp_args: doctest_arguments,
    dependencies: [doctest, gyre_runtime],
  ),
  include_directories: private_headers,
  compile_args: doctest_arguments,
  dependencies: doctest,
)

# One program for each file.
suites = {
  'runtime': [gyre_runtime, [
    'error',
    'json',
    'json_property',
    'json_text',
  ]],
}
foreach layer, suite : suites
  foreach name : suite[1]
    program = executable(f'@layer@_@name@_test', f'@layer@/@name@_test.cpp', dependencies: [test_support, suite[0]])
    test(name, program, suite: layer, timeout: 300)
  endforeach
endforeach
