#pragma once

#include "app/http/server/stream.hpp"
#include "hotrow/config.hpp"

namespace hotrow::http {

using Acceptor = asio::basic_socket_acceptor<asio::ip::tcp, asio::io_context::executor_type>;

// Throws BadSetting.
Acceptor open_listener(asio::io_context& context, const ServerConfig& config);

}  // namespace hotrow::http
