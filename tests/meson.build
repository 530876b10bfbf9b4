doctest = dependency('doctest', required: get_option('tests'), include_type: 'system')
if not doctest.found()
  subdir_done()
endif

test_support = declare_dependency(
  link_whole: static_library('test-support', 'support/main.cpp',
    include_directories: private_headers,
    dependencies: [doctest, gyre_runtime],
  ),
  include_directories: private_headers,
  dependencies: doctest,
)

# One program for each file.
suites = {
  'runtime': [gyre_runtime, [
    'error',
  ]],
}
foreach layer, suite : suites
  foreach name : suite[1]
    program = executable(f'@layer@_@name@_test', f'@layer@/@name@_test.cpp', dependencies: [test_support, suite[0]])
    test(name, program, suite: layer, timeout: 300)
  endforeach
endforeach
