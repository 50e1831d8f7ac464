#include "app/http/server/server.hpp"

#include <algorithm>
#include <list>
#include <tuple>

#include <fmt/core.h>
#include <sys/resource.h>

#include "app/http/server/connection.hpp"
#include "app/http/server/listener.hpp"
#include "base/log.hpp"
#include "base/loop.hpp"
#include "base/setting.hpp"

namespace hotrow::http {
namespace {

constexpr Duration sweep_every{100};
// At shutdown, a busy caller gets the time to send one more request and hear that it is the last.
constexpr Duration closing_idle_timeout{100};
constexpr Duration closing_transfer_timeout{2000};

// Leaves descriptors for the database and Redis, so that a crowd of callers cannot cut us off from them.
std::size_t most_connections() {
  constexpr rlim_t spare = 256;
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return descriptors.rlim_cur - std::min(spare, descriptors.rlim_cur / 2);
}

std::string url_of(std::string_view scheme, const asio::ip::tcp::endpoint& endpoint) {
  const std::string host = endpoint.address().to_string();
  return fmt::format("{}://{}:{}", scheme, endpoint.address().is_v6() ? "[" + host + "]" : host,
                     endpoint.port());
}

}  // namespace

class Server::Impl {
 public:
  explicit Impl(Router& router) : Impl(router, router.clients().client().config()) {}
  Impl(Router& router, const Config& config)
      : state_{.loop = router.clients().loop(),
               .router = router,
               .idle_timeout = config.server.idle_timeout,
               .transfer_timeout = config.server.transfer_timeout,
               .tls = load_listener_tls(config)},
        acceptor_(open_listener(state_.loop.context(), config.server)),
        url_(url_of(state_.tls ? "https" : "http", acceptor_.local_endpoint())),
        sweeper_(state_.loop, sweep_every, [this] { return sweep(); }),
        accepting_(accept_all()) {}

  const std::string& url() const { return url_; }

  // A connection keeps the certificate that it began with.
  void change(const ServerConfig& settings, std::optional<asio::ssl::context> tls) {
    state_.loop.assert_current();
    state_.idle_timeout = settings.idle_timeout;
    state_.transfer_timeout = settings.transfer_timeout;
    state_.tls = std::move(tls);
  }

  Call<void> close() {
    co_await state_.loop.enter();
    state_.closing = true;
    state_.idle_timeout = std::min(state_.idle_timeout, closing_idle_timeout);
    state_.transfer_timeout = std::min(state_.transfer_timeout, closing_transfer_timeout);
    acceptor_.close();
    connection_ended_.notify();
    std::ignore = co_await std::move(accepting_);
    while (!connections_.empty()) std::ignore = co_await connection_ended_.wait();
    std::ignore = co_await sweeper_.close();
    co_await state_.loop.yield();  // whatever woke us must be off the stack before we are destroyed
    co_return done;
  }

 private:
  Call<void> accept_all() {
    co_await state_.loop.yield();
    while (!state_.closing) {
      if (connections_.size() >= most_connections()) {
        warn_of_waiting(fmt::format("{} are open, which is all that ulimit -n allows", connections_.size()));
        std::ignore = co_await connection_ended_.wait();
        continue;
      }
      const Result<void> accepted = co_await accept_one();
      if (!accepted && !state_.closing) {
        warn_of_waiting(accepted.error().detail);
        std::ignore = co_await state_.loop.sleep(sweep_every);
      }
    }
    co_return done;
  }

  Call<void> accept_one() {
    const Promise<void> promise;
    acceptor_.async_accept([this, promise](const boost::system::error_code& error, Socket socket) {
      if (error) return promise.settle(Error(Code::unavailable, error.message()));
      detach(serve(std::move(socket)));
      promise.settle(done);
    });
    return promise.call();
  }

  Call<void> serve(Socket socket) {
    const auto connection = connections_.emplace(connections_.end(), state_, std::move(socket));
    std::ignore = co_await connection->run();
    connections_.erase(connection);
    connection_ended_.notify();
    co_return done;
  }

  Call<void> sweep() {
    state_.date = http_date();
    const auto now = Clock::now();
    for (Connection& connection : connections_) connection.check(now);
    return done;
  }

  void warn_of_waiting(std::string_view cause) {
    if (Clock::now() < quiet_until_) return;
    quiet_until_ = Clock::now() + std::chrono::minutes(1);
    log::warn("new connections have to wait: {}", cause);
  }

  ServerState state_;
  Acceptor acceptor_;
  const std::string url_;
  std::list<Connection> connections_;
  Signal connection_ended_;
  Clock::time_point quiet_until_;
  Ticker sweeper_;
  Call<void> accepting_;
};

Server::Server(Router& router) : impl_(std::make_unique<Impl>(router)) {}

Server::Settings Server::prepare(const Config& present, const Config& next) {
  constexpr auto fix = "put it back, or restart hotrow";
  if (next.server.listen != present.server.listen)
    Setting("server.listen").refuse("a reload cannot change it", fix);
  if (next.server.tls.has_value() != present.server.tls.has_value())
    Setting("server.tls").refuse("a reload cannot turn it on or off", fix);
  check_listen(next);
  const auto tls = std::make_shared<std::optional<asio::ssl::context>>(load_listener_tls(next));
  return [tls, settings = next.server](Server& server) { server.impl_->change(settings, std::move(*tls)); };
}

Server::~Server() { std::ignore = impl_->close().get(); }

const std::string& Server::url() const { return impl_->url(); }

}  // namespace hotrow::http
