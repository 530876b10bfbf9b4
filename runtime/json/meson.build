runtime_sources += files(
  'array.cpp',
  'compare.cpp',
  'copy.cpp',
  'diagnose.cpp',
  'dump.cpp',
  'errors.cpp',
  'key_index.cpp',
  'load.cpp',
  'object.cpp',
  'parse.cpp',
  'scalar.cpp',
  'storage.cpp',
)
