#pragma once

// The whole HTTP layer.

#include <gyre/http/client.hpp>
#include <gyre/http/middleware.hpp>
#include <gyre/http/request.hpp>
#include <gyre/http/response.hpp>
#include <gyre/http/router.hpp>
#include <gyre/http/server.hpp>
#include <gyre/http/static_files.hpp>
#include <gyre/http/websocket.hpp>
