openssl = dependency('openssl', version: '>=3', required: get_option('tls'), include_type: 'system')

net_sources = files(
  'acceptor.cpp',
  'connection.cpp',
  'connection_group.cpp',
  'connector.cpp',
  'file/disk.cpp',
  'file/reader.cpp',
  'file/writer.cpp',
  'listener.cpp',
  'own_pool.cpp',
  'record_reader.cpp',
  'resolve.cpp',
  'send_file.cpp',
  'server_core.cpp',
  'socket_address.cpp',
  'stream.cpp',
  'stream_connection.cpp',
  'stream_handles.cpp',
  'system_calls.cpp',
  'tcp.cpp',
  'udp/socket.cpp',
  'udp/system_calls.cpp',
  'watch.cpp',
)
if openssl.found()
  net_sources += files('tls/client.cpp', 'tls/credentials.cpp', 'tls/openssl_session.cpp', 'tls/server.cpp')
else
  net_sources += files('tls/absent.cpp')
endif

layer = {
  'name': 'net',
  'description': 'Sockets for Gyre',
  'sources': net_sources,
  'above': 'runtime',
  'private': [openssl],
}
