executable('hello', 'hello.cpp', dependencies: gyre_http)
