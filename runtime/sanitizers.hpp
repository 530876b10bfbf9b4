#pragma once

// GCC and Clang tell of their sanitizers in different ways.

#ifdef __has_feature
#define GYRE_HAS_FEATURE(name) __has_feature(name)
#else
#define GYRE_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || GYRE_HAS_FEATURE(address_sanitizer)
#define GYRE_ADDRESS_SANITIZER 1
#else
#define GYRE_ADDRESS_SANITIZER 0
#endif

#if defined(__SANITIZE_THREAD__) || GYRE_HAS_FEATURE(thread_sanitizer)
#define GYRE_THREAD_SANITIZER 1
#else
#define GYRE_THREAD_SANITIZER 0
#endif
