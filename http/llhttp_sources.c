// llhttp 8.1 as one unit. Its state machine calls a hook four times for each header, whether or not a
// callback is set, and only within one unit can those calls be inlined.

#include <llhttp/api.c>
#include <llhttp/http.c>

#ifdef __SSE4_2__
#include <x86intrin.h>
#endif

// The generated file declares the hooks with `unsigned char`, where the two above define them with `char`. It
// uses the word for nothing else, and this unit is compiled with -funsigned-char, so dropping it changes no
// behaviour.
#define unsigned
#include <llhttp/llhttp.c>
