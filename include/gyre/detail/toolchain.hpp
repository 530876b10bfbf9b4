#pragma once

#if __cplusplus < 202302L
#error "Gyre needs C++23: compile with -std=c++23."
#elif defined(__apple_build_version__)
#if __clang_major__ < 17
#error "Gyre needs Apple Clang 17 or later: update Xcode or its command line tools."
#endif
#elif defined(__clang__)
#if __clang_major__ < 20
#error "Gyre needs GCC 16 or Clang 20, or later."
#endif
#elif defined(__GNUC__) && __GNUC__ < 16
#error "Gyre needs GCC 16 or Clang 20, or later."
#endif

#include <version>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE < 16
#error "Gyre needs the standard library of GCC 16 or later. Clang finds it with --gcc-install-dir."
#endif
