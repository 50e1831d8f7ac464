#pragma once

#include <optional>

#include "app/http/server/stream.hpp"
#include "hotrow/config.hpp"

namespace hotrow::http {

using Acceptor = asio::basic_socket_acceptor<asio::ip::tcp, asio::io_context::executor_type>;

// These throw BadSetting.
Acceptor open_listener(asio::io_context& context, const ServerConfig& config);
// Empty unless the config has `server.tls`.
std::optional<asio::ssl::context> load_listener_tls(const Config& config);

}  // namespace hotrow::http
