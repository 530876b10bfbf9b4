# A user's project, which `scripts/dev package` builds outside the checkout, with a copy of the hello sample.
cmake_minimum_required(VERSION 4.4)
project(hello CXX)

find_package(gyre 0.1 REQUIRED)

add_executable(hello hello.cpp)
target_link_libraries(hello PRIVATE gyre::http)

add_executable(runtime_only runtime_only.cpp)
target_link_libraries(runtime_only PRIVATE gyre::runtime)

if(TARGET gyre::nats)
  add_executable(bus_over_nats bus_over_nats.cpp)
  target_link_libraries(bus_over_nats PRIVATE gyre::nats)
endif()
