#pragma once

#if __cplusplus < 202002L
#error "Gyre needs C++20: compile with -std=c++20."
#elif defined(__apple_build_version__)
#if __clang_major__ < 16
#error "Gyre needs Apple Clang 16 or later: update Xcode or its command line tools."
#endif
#elif defined(__clang__)
#if __clang_major__ < 17
#error "Gyre needs Clang 17 or later. On Debian 12: apt install clang-19, then CXX=clang++-19."
#endif
#elif defined(__GNUC__) && __GNUC__ < 13
// GCC 12 destroys a lambda's captures and an aggregate's members twice inside a co_await expression.
#error \
    "GCC 12 miscompiles co_await. Use GCC 13+ or Clang 17+ (Debian 12: apt install clang-19, CXX=clang++-19)."
#endif
