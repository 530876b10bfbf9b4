// For the samples and tests, which all include these.

#include "standard.hpp"

#include <gyre/gyre.hpp>

#ifdef DOCTEST_CONFIG_USE_STD_HEADERS
#include <doctest/doctest.h>
#endif
