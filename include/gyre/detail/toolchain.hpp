#pragma once

#if defined(__apple_build_version__) && __clang_major__ < 17
#error "Gyre needs Apple Clang 17 or later: update Xcode or its command line tools."
#elif defined(__clang__) && !defined(__apple_build_version__) && __clang_major__ < 20
#error "Gyre needs GCC 16 or Clang 20, or later."
#elif defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 16
#error "Gyre needs GCC 16 or Clang 20, or later."
#elif __cplusplus < 202302L
#error "Gyre needs C++23: compile with -std=c++23."
#endif

#include <version>

#if defined(__clang__) && defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE < 16
#error "Gyre needs the standard library of GCC 16 or later. Clang finds it with --gcc-install-dir."
#endif
