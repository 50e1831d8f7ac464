#include "net/socket.hpp"

#include <optional>
#include <tuple>
#include <vector>

#include <boost/asio/connect.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <sys/un.h>

namespace hotrow::net {

namespace asio = boost::asio;

class Tls {
 public:
  asio::ssl::context context{asio::ssl::context::tls_client};
};

namespace {

using boost::system::error_code;
using Endpoints = std::vector<asio::generic::stream_protocol::endpoint>;
using Stream = asio::basic_stream_socket<asio::generic::stream_protocol, asio::io_context::executor_type>;

constexpr int keepalive_s = 10;

Error socket_error(const error_code& error) {
  const bool hung_up = error == asio::error::eof || error == asio::ssl::error::stream_truncated;
  return {Code::unavailable, hung_up ? "the server closed the connection" : error.message()};
}

// The completion handler that settles `promise`.
template <class T>
auto handler_for(Promise<T> promise) {
  return [promise = std::move(promise)](const error_code& error, [[maybe_unused]] const auto&... value) {
    if (error) return promise.settle(socket_error(error));
    if constexpr (std::is_void_v<T>) {
      promise.settle(done);
    } else {
      promise.settle(T(value...));
    }
  };
}

Error load_error(const std::filesystem::path& file, const error_code& error) {
  return {Code::invalid_config, fmt::format("cannot load {}: {}", file.string(), error.message())};
}

}  // namespace

Result<std::shared_ptr<Tls>> load_tls(const TlsFiles& files) {
  auto tls = std::make_shared<Tls>();
  asio::ssl::context& context = tls->context;
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  context.set_verify_mode(asio::ssl::verify_peer);
  error_code error;
  if (files.ca.empty()) {
    context.set_default_verify_paths();
  } else if (context.load_verify_file(files.ca, error)) {
    return load_error(files.ca, error);
  }
  if (files.certificate.empty() && files.key.empty()) return tls;
  if (context.use_certificate_chain_file(files.certificate, error))
    return load_error(files.certificate, error);
  const std::filesystem::path& key = files.key.empty() ? files.certificate : files.key;
  if (context.use_private_key_file(key, asio::ssl::context::pem, error)) return load_error(key, error);
  return tls;
}

void tune_tcp(int descriptor) {
  const auto set = [&](int level, int name, int value) {
    setsockopt(descriptor, level, name, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, keepalive_s);
  set(IPPROTO_TCP, TCP_KEEPINTVL, keepalive_s);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

struct Socket::Impl {
  explicit Impl(asio::io_context& context) : resolver(context), plain(context) {}

  Call<Endpoints> resolve(Address address) {
    if (address.is_unix()) {
      if (address.host.size() >= sizeof(sockaddr_un::sun_path)) {
        co_return Error(Code::unavailable, "the path is too long for a unix socket");
      }
      co_return Endpoints{asio::local::stream_protocol::endpoint(address.host)};
    }
    const Promise<asio::ip::tcp::resolver::results_type> resolved;
    resolver.async_resolve(address.host, std::to_string(address.port),
                           asio::ip::tcp::resolver::numeric_service, handler_for(resolved));
    const auto entries = (co_await resolved.call()).value();
    Endpoints endpoints;
    for (const auto& entry : entries) endpoints.emplace_back(entry.endpoint());
    co_return endpoints;
  }

  Call<void> shake_hands(std::string host) {
    SSL* const ssl = secure->native_handle();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.c_str()) != 1) {
      if (SSL_set1_host(ssl, host.c_str()) != 1) co_return Error(Code::unavailable, "that is no host name");
      SSL_set_tlsext_host_name(ssl, host.c_str());
    }
    const Promise<void> shaken;
    secure->async_handshake(asio::ssl::stream_base::client, handler_for(shaken));
    const Result<void> result = co_await shaken.call();
    const long verified = SSL_get_verify_result(ssl);
    if (verified == X509_V_OK) co_return result;
    co_return Error(Code::unavailable, fmt::format("its certificate is not trusted: {}",
                                                   X509_verify_cert_error_string(verified)));
  }

  // Starts `operation(stream, handler)` on whichever stream is in use.
  Call<std::size_t> transfer(auto operation) {
    const Promise<std::size_t> transferred;
    if (secure) {
      operation(*secure, handler_for(transferred));
    } else {
      operation(plain, handler_for(transferred));
    }
    return transferred.call();
  }

  asio::ip::tcp::resolver resolver;
  Stream plain;
  std::optional<asio::ssl::stream<Stream&>> secure;
  bool closed = false;
};

Socket::Socket(Loop& loop, Tls* tls) : impl_(std::make_unique<Impl>(loop.context())) {
  if (tls) impl_->secure.emplace(impl_->plain, tls->context);
}

Socket::~Socket() = default;

Call<void> Socket::connect(Address address) {
  const Endpoints endpoints = (co_await impl_->resolve(address)).value();
  if (impl_->closed) co_return socket_error(asio::error::operation_aborted);
  const Promise<void> connected;
  asio::async_connect(impl_->plain, endpoints, handler_for(connected));
  (co_await connected.call()).value();
  fcntl(impl_->plain.native_handle(), F_SETFD, FD_CLOEXEC);
  if (!address.is_unix()) tune_tcp(impl_->plain.native_handle());
  if (!impl_->secure) co_return done;
  const Result<void> shaken = co_await impl_->shake_hands(address.host);
  if (shaken) co_return done;
  co_return Error(shaken.error().code, shaken.error().detail, Error::Cause::bad_settings);
}

Call<std::size_t> Socket::read_some(std::span<char> buffer) {
  return impl_->transfer([&](auto& stream, auto handler) {
    stream.async_read_some(asio::buffer(buffer.data(), buffer.size()), std::move(handler));
  });
}

Call<std::size_t> Socket::write(std::string_view bytes) {
  return impl_->transfer([&](auto& stream, auto handler) {
    asio::async_write(stream, asio::buffer(bytes.data(), bytes.size()), std::move(handler));
  });
}

void Socket::close() {
  impl_->closed = true;
  impl_->resolver.cancel();
  error_code ignored;
  std::ignore = impl_->plain.close(ignored);
}

}  // namespace hotrow::net
