# What `meson install` adds to the libraries: the headers, the pkg-config files and the CMake package.

install_subdir(meson.project_source_root() / 'include/gyre', install_dir: get_option('includedir'))

pkgconfig = import('pkgconfig')
is_static = get_option('default_library') == 'static'
cmake_layers = []

foreach layer : layers
  name = layer['name']
  below = 'above' in layer ? ['gyre-' + layer['above']] : []
  pkgconfig.generate(layer['library'],
    description: layer['description'],
    requires: below,
    libraries: layer.get('public', []),
  )

  # A static library leaves its private dependencies for the program to link. Those that Meson builds are
  # already inside it, and threads and dl come with every layer.
  modules = []
  system_libraries = []
  foreach used : is_static ? layer.get('private', []) : []
    if not used.found() or used.type_name() == 'internal' or used.name() in ['threads', 'dl']
      continue
    elif used.type_name() == 'pkgconfig'
      modules += used.name()
    elif used.name() == 'openssl'
      system_libraries += ['ssl', 'crypto']
    else
      system_libraries += used.name() == 'zlib' ? 'z' : used.name()
    endif
  endforeach
  cmake_layers += '_gyre_add_layer(@0@ FILE "@1@" ABOVE @2@ MODULES @3@ LIBRARIES @4@)'.format(
    name, import('fs').name(layer['library'].full_path()), layer.get('above', ''), ' '.join(modules),
    ' '.join(system_libraries))
endforeach

# The package finds everything from where it lies, so that the installed tree can move.
cmake_folder = get_option('libdir') / 'cmake/gyre'
up_to_prefix = []
foreach part : cmake_folder.split('/')
  up_to_prefix += '..'
endforeach
prefix = cmake_folder.startswith('/') ? get_option('prefix') : '${CMAKE_CURRENT_LIST_DIR}' / '/'.join(up_to_prefix)

foreach file : ['gyre-config.cmake', 'gyre-config-version.cmake']
  configure_file(input: f'@file@.in', output: file, format: 'cmake@', install_dir: cmake_folder, configuration: {
    'version': meson.project_version(),
    'abi_version': abi_version,
    'pointer_size': cpp.sizeof('void*'),
    'kind': is_static ? 'STATIC' : 'SHARED',
    'includedir': prefix / get_option('includedir'),
    'layers': '\n'.join(cmake_layers),
  })
endforeach
