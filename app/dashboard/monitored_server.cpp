#include "app/dashboard/monitored_server.hpp"

#include "app/dashboard/overview.hpp"
#include "app/dashboard/page.hpp"
#include "app/dashboard/sale.hpp"
#include "app/http/server/server.hpp"
#include "app/monitor/metrics.hpp"
#include "app/monitor/monitor.hpp"

namespace hotrow::dashboard {

struct MonitoredServer::Impl {
  Impl(Client opened, Shop shop)
      : client(std::move(opened)),
        routes(gather_routes(shop)),
        monitor(client, routes),
        sale(client, observer()),
        server(client, routes, observer()) {}

  // They refer to members that are made later, and none is called before the server starts.
  http::Routes gather_routes(Shop shop) {
    http::Routes all = http::all_routes();
    all.push_back(monitor::metrics_route(monitor));
    all.push_back(overview_route(monitor, shop));
    std::ranges::copy(page_routes(), std::back_inserter(all));
    if (shop == Shop::demo) std::ranges::copy(sale_routes(sale), std::back_inserter(all));
    return all;
  }

  http::Observer observer() {
    return [this](const http::Exchange& exchange) { monitor.traffic.note(exchange); };
  }

  const Client client;
  const http::Routes routes;
  monitor::Monitor monitor;
  Sale sale;
  const http::Server server;
};

MonitoredServer::MonitoredServer(Client client, Shop shop)
    : impl_(std::make_unique<Impl>(std::move(client), shop)) {}

MonitoredServer::~MonitoredServer() = default;

const std::string& MonitoredServer::url() const { return impl_->server.url(); }

}  // namespace hotrow::dashboard
