llhttp = dependency('libllhttp', version: '>=9', required: false, include_type: 'system')
if not llhttp.found()
  # Debian 12 has only 8.1, as the C sources in node-llhttp.
  fs = import('fs')
  share = get_option('llhttp_share')
  if not fs.is_file(share / 'llhttp/llhttp.c')
    error('llhttp is missing. Install libllhttp-dev, node-llhttp (Debian 12) or llhttp (Homebrew), or run `scripts/dev run`.')
  endif

  # Without strict mode, 8.1 takes a bare CR for a line end.
  llhttp_interface = declare_dependency(
    compile_args: '-DLLHTTP_STRICT_MODE=1',
    include_directories: include_directories(share / 'include/llhttp', is_system: true),
  )
  llhttp_arguments = ['-funsigned-char'] + (host_machine.cpu_family() == 'x86_64' ? ['-msse4.2'] : [])
  # Clang would turn the state machine's predictable branches into conditional moves, which take a third longer.
  keep_branches = ['-mllvm', '-two-entry-phi-node-folding-threshold=0']
  if meson.get_compiler('c').has_multi_arguments(keep_branches)
    llhttp_arguments += keep_branches
  endif
  llhttp = declare_dependency(
    dependencies: llhttp_interface,
    link_with: static_library('llhttp',
      'llhttp_sources.c',
      c_args: [llhttp_arguments, coverage_arguments],
      include_directories: include_directories(share, is_system: true),
      dependencies: llhttp_interface,
      override_options: ['warning_level=0', 'werror=false'],
      gnu_symbol_visibility: 'hidden',
    ),
  )
endif

zlib = dependency('zlib', include_type: 'system')

# For WebSocket's SHA-1 and random masks, so a build without TLS needs it too.
libcrypto = dependency('libcrypto', include_type: 'system')

http_sources = files(
  'body_reader.cpp',
  'client/body_decoder.cpp',
  'client/call.cpp',
  'client/client.cpp',
  'client/client_connection.cpp',
  'client/connection_pool.cpp',
  'client/prepared_request.cpp',
  'conditions.cpp',
  'decoding.cpp',
  'event_stream.cpp',
  'exchange.cpp',
  'failure.cpp',
  'fields.cpp',
  'file_cache.cpp',
  'file_response.cpp',
  'file_transfer.cpp',
  'gzip.cpp',
  'http_date.cpp',
  'http_server.cpp',
  'incoming_body.cpp',
  'inflater.cpp',
  'media_types.cpp',
  'message_connection.cpp',
  'middleware.cpp',
  'open_beneath.cpp',
  'origin.cpp',
  'outgoing_body.cpp',
  'percent_coding.cpp',
  'request.cpp',
  'request_notes.cpp',
  'request_parser.cpp',
  'response.cpp',
  'response_head.cpp',
  'response_parser.cpp',
  'route_table.cpp',
  'router.cpp',
  'served_file.cpp',
  'server_connection.cpp',
  'set_cookie.cpp',
  'static_files.cpp',
  'url.cpp',
  'websocket/accept.cpp',
  'websocket/connect.cpp',
  'websocket/connection.cpp',
  'websocket/frame.cpp',
  'websocket/keys.cpp',
  'websocket/socket.cpp',
)

layer = {
  'name': 'http',
  'description': 'HTTP for Gyre',
  'sources': http_sources,
  'above': 'net',
  'private': [llhttp, zlib, libcrypto],
}
