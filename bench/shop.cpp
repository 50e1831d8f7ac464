#include "bench/shop.hpp"

#include <fstream>

#include <fmt/core.h>

#include "base/text.hpp"
#include "bench/http_load.hpp"
#include "bench/load.hpp"

namespace hotrow::bench {
namespace {

constexpr std::int64_t full_stock = 1'000'000'000'000;

constexpr std::string_view shop_config = R"(
[database]
url = "{}"

[redis]
url = "{}"
prefix = "{}"

[stock.products]
table = "product"
key = "id"
remaining = "stock"

[counters.views]
table = "product"
key = "id"
column = "views"
)";

}  // namespace

std::filesystem::path program() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("hotrow");
}

Shop::Shop(sql::Engine engine, std::string_view more_config) : database_(engine) {
  database_.execute(
      "CREATE TABLE product (id BIGINT PRIMARY KEY, stock BIGINT NOT NULL, views BIGINT NOT NULL)");
  std::string rows;
  for (std::int64_t id = 1; id <= products; ++id) {
    rows += fmt::format("{}({}, {}, 0)", rows.empty() ? "" : ", ", id, full_stock);
  }
  database_.execute("INSERT INTO product VALUES " + rows);

  const auto redis = support::scratch_redis();
  std::ofstream(config_file()) << fmt::format(shop_config, database_.config().url, redis.url, redis.prefix)
                               << more_config;
}

Client Shop::open() const { return Client::open(load_config(config_file()).value()).value(); }

// A lone request blocks a plain thread, as A's does.
Measurement Shop::reserve(const Keys& keys, int in_flight, Seconds time, std::string (*new_id)()) const {
  const auto pool = open().pool("products").value();
  const auto order = [&] { return pool.reserve(std::move(Order(new_id()).item(keys()))); };
  return in_flight == 1 ? load_from_threads(1, time, [&](int) { order().get().value(); })
                        : load_with_calls(in_flight, time, order);
}

void Shop::confirm_units_taken(std::int64_t units) const {
  confirm("units taken", products * full_stock - database_.integer("SELECT SUM(stock) FROM product"), units);
}

void Shop::confirm_reserved(std::int64_t orders) const {
  confirm_units_taken(orders);
  confirm("reservations", database_.integer("SELECT COUNT(*) FROM hotrow_reservation"), orders);
  confirm("events", database_.integer("SELECT COALESCE(MAX(last_id), 0) FROM hotrow_event"), orders);
}

void Shop::confirm_views(std::int64_t adds) const {
  open().counter("views").value().flush().get().value();
  confirm("views", database_.integer("SELECT SUM(views) FROM product"), adds);
}

Service::Service(const Shop& shop)
    : process_({program(), "serve", "--config", shop.config_file(), "--listen", "127.0.0.1:0"}),
      port_(parse_integer<std::uint16_t>(process_.read_after("hotrow is listening on http://127.0.0.1:"))
                .value()) {}

std::string numbers(sql::Engine engine, std::int64_t count) {
  if (engine == sql::Engine::mysql) return fmt::format("seq_0_to_{}", count - 1);
  return fmt::format("generate_series(0, {}) AS seq", count - 1);
}

Measurement reserve_in_process(sql::Engine engine, const Keys& keys, int in_flight, Seconds time) {
  const Shop shop(engine);
  const auto measurement = shop.reserve(keys, in_flight, time);
  shop.confirm_reserved(measurement.successes);
  return measurement;
}

Measurement measure_healthz(Seconds time) {
  const Shop shop(sql::Engine::mysql);
  const Service service(shop);
  return HttpLoad(service.port(), 256).run(time, [] { return http_get("/healthz"); });
}

std::string order_of(std::int64_t product) {
  return fmt::format(R"({{"id":"{}","items":[{{"key":{},"quantity":1}}]}})", random_id(), product);
}

std::string reserve_request(std::int64_t product) {
  return http_post("/v1/stock/products/reserve", order_of(product));
}

std::string add_request(std::int64_t product) {
  return http_post("/v1/counters/views/add", fmt::format(R"({{"key":{}}})", product));
}

}  // namespace hotrow::bench
