libnats = dependency('libnats', version: '>=3.4', required: get_option('nats'), include_type: 'system')
if not libnats.found()
  subdir_done()
endif

layer = {
  'name': 'nats',
  'description': 'The event bus of Gyre over NATS',
  'sources': files(
    'channel.cpp',
    'client.cpp',
    'cluster.cpp',
    'link.cpp',
    'losses.cpp',
    'node.cpp',
    'outbox.cpp',
    'registrar.cpp',
    'requests.cpp',
    'settings.cpp',
    'subscriptions.cpp',
    'wire.cpp',
  ),
  'above': 'runtime',
  'private': [libnats],
}
