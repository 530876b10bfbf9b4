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
    'close_on_exec.cpp',
    'cluster.cpp',
    'credentials_file.cpp',
    'link.cpp',
    'losses.cpp',
    'node.cpp',
    'outbox.cpp',
    'registrar.cpp',
    'requests.cpp',
    'send_checks.cpp',
    'settings.cpp',
    'subscriptions.cpp',
    'wire.cpp',
  ),
  'above': 'runtime',
  'private': [libnats],
}
