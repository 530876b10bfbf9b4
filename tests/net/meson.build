net_tests = [
]

suites += {'net': {'dependencies': gyre_net, 'tests': net_tests}}
