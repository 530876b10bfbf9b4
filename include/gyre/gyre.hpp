#pragma once

// The whole runtime layer.

#include <gyre/buffered_log.hpp>
#include <gyre/bus.hpp>
#include <gyre/clock.hpp>
#include <gyre/combinators.hpp>
#include <gyre/context.hpp>
#include <gyre/error.hpp>
#include <gyre/future.hpp>
#include <gyre/host_loop.hpp>
#include <gyre/json.hpp>
#include <gyre/log.hpp>
#include <gyre/metrics.hpp>
#include <gyre/promise.hpp>
#include <gyre/result.hpp>
#include <gyre/runtime.hpp>
#include <gyre/shared_data.hpp>
#include <gyre/timer.hpp>
#include <gyre/turn_hook.hpp>
#include <gyre/verticle.hpp>
