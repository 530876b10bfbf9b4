net_tests = [
  'connect',
  'file',
  'record',
  'server',
  'tcp',
  'udp',
  'watch',
]
if counts_allocations
  net_tests += 'allocation'
endif
if openssl.found()
  net_tests += 'tls'
endif

suites += {'net': {'dependencies': gyre_net, 'tests': net_tests}}
