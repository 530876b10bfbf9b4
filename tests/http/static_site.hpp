#pragma once

#include <tests/http/site.hpp>
#include <tests/support/folder.hpp>

#include <filesystem>

namespace support {

/// A site with a second server, for the files in the folder `root`, which has other files beside it.
struct StaticSite {
  explicit StaticSite(ContextKind kind, gyre::http::ServerOptions server_options = {},
                      gyre::http::StaticOptions options = {})
      : site(kind) {
    std::filesystem::create_directories(folder / "root/docs");
    server.emplace(gyre::http::serve(site.context, std::move(server_options),
                                     gyre::http::static_files(folder / "root", std::move(options)))
                       .get());
  }

  [[nodiscard]] Client connect() const { return Client(server->port()); }
  [[nodiscard]] Reply ask(std::string_view target, std::string_view headers = {}) const {
    return connect().ask(get(target, headers));
  }

  Folder folder;
  Site site;
  std::optional<gyre::http::Server> server;
};

}  // namespace support
