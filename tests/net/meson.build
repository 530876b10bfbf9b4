net_tests = [
  'tcp',
]
if openssl.found()
  net_tests += 'tls'
endif

suites += {'net': {'dependencies': gyre_net, 'tests': net_tests}}
