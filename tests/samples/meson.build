child_support = declare_dependency(
  link_with: static_library('test-children', 'sample.cpp',
    cpp_args: '-DSAMPLES_FOLDER="@0@"'.format(meson.project_build_root() / 'samples'),
    dependencies: [gyre_runtime, doctest, test_support.partial_dependency(compile_args: true, includes: true)],
  ),
  dependencies: gyre_http,
)

# Built but never run, since its port is fixed.
first_program = executable('first_program', 'first_program.cpp', dependencies: gyre_http)

suites += {'samples': {
  'dependencies': child_support,
  'programs': sample_programs + [first_program],
  'tests': [
    'blocking',
    'chat',
    'client',
    'command_line',
    'embedding',
    'http',
    'order_book',
    'placement',
    'second_program',
    'serving',
    'sockets',
  ],
}}
