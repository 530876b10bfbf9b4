# A user's project, which `scripts/dev package` builds outside the checkout, with a copy of the hello sample.
project('hello', 'cpp', default_options: ['cpp_args=-std=c++23', 'buildtype=plain'])

executable('hello', 'hello.cpp', dependencies: dependency('gyre-http'))
executable('runtime_only', 'runtime_only.cpp', dependencies: dependency('gyre-runtime'))

gyre_nats = dependency('gyre-nats', required: false)
if gyre_nats.found()
  executable('bus_over_nats', 'bus_over_nats.cpp', dependencies: gyre_nats)
endif
