#include "app/dashboard/monitored_server.hpp"

#include <algorithm>
#include <iterator>
#include <optional>

#include "app/dashboard/overview.hpp"
#include "app/dashboard/page.hpp"
#include "app/dashboard/sale.hpp"
#include "app/monitor/metrics.hpp"
#include "app/monitor/monitor.hpp"

namespace hotrow::dashboard {

struct MonitoredServer::Impl {
  Impl(http::ClientSlot& clients, Shop shop, const http::Routes& more_routes)
      : router(clients, gather_routes(shop, more_routes),
               [this](const http::Exchange& exchange) { monitor.traffic.note(exchange); }),
        monitor(clients, router.routes()),
        sale(router),
        server(std::in_place, router) {}

  // They refer to members that are made later, and none is called before the server starts.
  http::Routes gather_routes(Shop shop, const http::Routes& more_routes) {
    http::Routes all = http::all_routes();
    all.push_back(monitor::metrics_route(monitor));
    all.push_back(overview_route(monitor, shop));
    std::ranges::copy(page_routes(), std::back_inserter(all));
    std::ranges::copy(more_routes, std::back_inserter(all));
    if (shop == Shop::demo) std::ranges::copy(sale_routes(sale), std::back_inserter(all));
    return all;
  }

  http::Router router;
  monitor::Monitor monitor;
  Sale sale;
  std::optional<http::Server> server;
};

MonitoredServer::MonitoredServer(http::ClientSlot& clients, Shop shop, const http::Routes& more_routes)
    : impl_(std::make_unique<Impl>(clients, shop, more_routes)) {}

MonitoredServer::~MonitoredServer() = default;

const std::string& MonitoredServer::url() const { return impl_->server.value().url(); }

void MonitoredServer::stop() { impl_->server.reset(); }

Call<std::shared_ptr<http::ClientSlot::Generation>> MonitoredServer::replace(
    Client next, http::Server::Settings settings) {
  http::ClientSlot& clients = impl_->router.clients();
  co_await clients.loop().enter();
  auto former = clients.replace(std::move(next));
  if (settings) settings(impl_->server.value());
  (co_await impl_->monitor.follow_client()).value();
  co_return former;
}

}  // namespace hotrow::dashboard
