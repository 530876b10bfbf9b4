project('gyre', 'cpp', 'c',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=3', 'default_library=static'],
)

cpp = meson.get_compiler('cpp')
public_headers = include_directories('include')
private_headers = include_directories('.')

# The header holds the list of supported compilers, so that programs built without Meson meet it too.
if not cpp.compiles('#include <gyre/detail/toolchain.hpp>', include_directories: public_headers,
                    args: '-std=c++20', name: 'supported compiler')
  error('''Gyre needs Clang 17+, Apple Clang 16+ or GCC 13+, and this is @0@ @1@.
Run `scripts/dev run`, which installs and picks one, or name one yourself in a new build folder:
  CC=clang-19 CXX=clang++-19 meson setup build'''.format(cpp.get_id(), cpp.version()))
endif

add_project_arguments(
  cpp.get_supported_arguments('-Wconversion', '-Wsign-conversion', '-Wshadow-local', '-Wold-style-cast',
                              '-Wnon-virtual-dtor', '-Woverloaded-virtual', '-Wimplicit-fallthrough'),
  language: 'cpp',
)

subdir('runtime')
subdir('net')
subdir('http')

if not meson.is_subproject()
  if get_option('samples')
    subdir('samples')
  endif
  subdir('tests')
  subdir('bench')
endif
