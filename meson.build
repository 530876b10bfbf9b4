project('gyre', 'cpp', 'c',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['buildtype=release', 'warning_level=3', 'default_library=static', 'pkgconfig.relocatable=true'],
)

cpp = meson.get_compiler('cpp')
public_headers = include_directories('include')
private_headers = include_directories('.')

# Debian 12's Meson does not know these standards as `cpp_std` and `c_std`.
cpp_standard = '--std=c++23'
add_project_arguments(cpp_standard, language: 'cpp')
add_project_arguments('--std=c23', language: 'c')

# The header holds the list of supported compilers, so that programs built without Meson meet it too.
if not cpp.compiles('#include <gyre/detail/toolchain.hpp>', include_directories: public_headers,
                    args: cpp_standard, name: 'supported compiler')
  error('''Gyre needs GCC 16+, Apple Clang 17+, or Clang 20+ with libc++ or GCC 16's library, and this is @0@ @1@.
Run `scripts/dev run`, which picks one, or name one yourself in a new build folder:
  CC=gcc-16 CXX=g++-16 meson setup build'''.format(cpp.get_id(), cpp.version()))
endif

add_project_arguments(
  cpp.get_supported_arguments('-Wconversion', '-Wsign-conversion', '-Wshadow-local', '-Wold-style-cast',
                              '-Wnon-virtual-dtor', '-Woverloaded-virtual', '-Wimplicit-fallthrough'),
  language: 'cpp',
)

precompiled = meson.current_source_dir() / 'pch/standard.hpp'
add_project_arguments(cpp.get_supported_arguments('-fpch-instantiate-templates'), language: 'cpp')

# Sources need not compile as one unit, so this does not follow the `unity` of a project that Gyre is part of.
is_merged = get_option('merge_sources')
# GCC takes a source that another includes for a header, where an anonymous namespace would be a mistake.
merge_arguments = is_merged ? cpp.get_supported_arguments('-Wno-subobject-linkage') : []

fuzzers = get_option('fuzzers')
has_fuzzers = not fuzzers.disabled() and fuzzers.require(
  cpp.links('extern "C" int LLVMFuzzerTestOneInput() { return 0; }', args: '-fsanitize=fuzzer', name: 'libFuzzer'),
).allowed()
# For the libraries alone: only their coverage should steer the search.
coverage_arguments = has_fuzzers ? ['-fsanitize=fuzzer-no-link'] : []

# Otherwise GCC inlines no function of a library into another, in case a program should replace it.
inlining_arguments = cpp.get_id() == 'gcc' ? ['-fno-semantic-interposition'] : []

# Until 1.0, each minor release may break the binary interface.
version_parts = meson.project_version().split('.')
abi_version = version_parts[0] == '0' ? '0.' + version_parts[1] : version_parts[0]

# Each folder sets `layer` to describe its library, or leaves it empty to go without:
#   name, description  `net` is the library gyre-net, the variable gyre_net here, and gyre::net in CMake
#   sources
#   above              The layer that it is built on
#   public, private    Dependencies that its public headers need, and those that only its sources do
#   cpp_args           For its sources only
layers = []
foreach folder : [
  'runtime',
  'net',
  'net/nats',
  'http',
]
  layer = {}
  subdir(folder)
  if layer == {}
    continue
  endif

  name = layer['name']
  exposed = 'above' in layer ? [get_variable('gyre_' + layer['above'])] : []
  exposed += layer.get('public', [])
  built = library(f'gyre-@name@', layer['sources'],
    include_directories: [public_headers, private_headers],
    cpp_args: [layer.get('cpp_args', []), inlining_arguments, merge_arguments, coverage_arguments],
    cpp_pch: precompiled,
    override_options: is_merged ? ['unity=on', 'unity_size=10'] : ['unity=off'],
    dependencies: [exposed, layer.get('private', [])],
    soversion: abi_version,
    install: not meson.is_subproject() or get_option('default_library') != 'static',
    # A program's own search path does not reach the libraries that its libraries need.
    install_rpath: host_machine.system() == 'darwin' ? '@loader_path' : '$ORIGIN',
  )
  usage = declare_dependency(link_with: built, include_directories: public_headers, dependencies: exposed)
  set_variable(f'gyre_@name@', usage)
  meson.override_dependency(f'gyre-@name@', usage)
  layers += layer + {'library': built}
endforeach

# Meson precompiles a header for each target. So that programs of one file can share it, a library with these
# settings lists their sources, and each program takes its object from there. The library itself is never built.
object_pool = {
  'cpp_pch': meson.current_source_dir() / 'pch/programs.hpp',
  'pic': false,
  'build_by_default': false,
  'override_options': ['unity=off'],
}

if not meson.is_subproject()
  subdir('packaging')
  if get_option('samples')
    subdir('samples')
  endif
  subdir('tests')
  if has_fuzzers
    subdir('tests/fuzz')
  endif
  subdir('bench')
endif
