// The server is bench/netty/HttpServer.java.

#include "bench/http/rows.hpp"

namespace bench {
namespace {

using enum HttpRows;

const HttpContender netty{"netty", resident_server, {rates, waiting, connections}};

}  // namespace
}  // namespace bench
