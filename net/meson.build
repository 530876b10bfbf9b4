openssl = dependency('openssl', version: '>=3', required: get_option('tls'), include_type: 'system')

net_sources = files(
  'acceptor.cpp',
  'connection.cpp',
  'listener.cpp',
  'resolver.cpp',
  'socket_address.cpp',
  'system_calls.cpp',
)

layer = {
  'name': 'net',
  'description': 'Sockets for Gyre',
  'sources': net_sources,
  'above': 'runtime',
  'private': [openssl],
}
