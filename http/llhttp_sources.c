// llhttp 8.1 as one unit. Its state machine calls a hook four times for each header, whether or not a
// callback is set, and only within one unit can those calls be inlined.

#include <llhttp/api.c>
#include <llhttp/http.c>

#ifdef __SSE4_2__
#include <x86intrin.h>

// llhttp passes over a header 16 bytes at a time with PCMPESTRI, and each step waits for the count of the one
// before. This gives the same counts, but the processor can run ahead through a long value.

enum { outside_ranges = _SIDD_UBYTE_OPS | _SIDD_CMP_RANGES | _SIDD_NEGATIVE_POLARITY };
typedef uint8_t Bytes [[gnu::vector_size(16)]];

/// How many bytes of `input` come before the first that is in none of the ranges, which are pairs of
/// `bounds`.
[[gnu::always_inline]] static inline int count_in_ranges(__m128i bounds, int size, __m128i input) {
  if (size > 6) return _mm_cmpestri(bounds, size, input, 16, outside_ranges);  // faster for many ranges
  const Bytes pairs = (Bytes)bounds;
  Bytes is_inside = {0};
#pragma GCC unroll 3
  for (int low = 0; low < size; low += 2)
    is_inside |= (Bytes)((Bytes)input - pairs[low] <= (uint8_t)(pairs[low + 1] - pairs[low]));
  const int mask = _mm_movemask_epi8((__m128i)is_inside);
  if (mask != 0xffff) return __builtin_ctz(~mask);
  __asm__ volatile("");  // keeps this a branch, which is predicted, where a count would be waited for
  return 16;
}

#undef _mm_cmpestri
#define _mm_cmpestri(bounds, size, input, input_size, mode)                                   \
  __extension__({                                                                             \
    static_assert((input_size) == 16 && (mode) == outside_ranges, "another kind of search"); \
    count_in_ranges(bounds, size, input);                                                     \
  })
#endif

// The generated file declares the hooks with `unsigned char`, where the two above define them with `char`. It
// uses the word for nothing else, and this unit is compiled with -funsigned-char, so dropping it changes no
// behaviour.
#define unsigned
#include <llhttp/llhttp.c>
