#include <mutex>

#include "tour.hpp"

namespace tour {
namespace {

asio::awaitable<void> hold_a_lease(hotrow::Client client) {
  const auto lease = co_await client.lock("order:42", {.wait = 1s});  // renewed until it is dropped
  if (!lease) throw hotrow::Exception(lease.error());

  const auto rival = co_await client.lock("order:42");
  if (!rival) std::cout << "a rival finds order:42 " << to_string(rival.error().code) << '\n';
}

asio::awaitable<void> change_a_row(hotrow::Client client, std::int64_t quantity) {
  const auto take = [&](hotrow::Transaction& tx) -> hotrow::Result<std::int64_t> {
    const auto stock = tx.query("SELECT stock_quantity FROM product WHERE id = ?", 8).at(0).integer(0);
    if (stock < quantity) return hotrow::Error(hotrow::Code::sold_out, "too few");
    tx.execute("UPDATE product SET stock_quantity = ? WHERE id = ?", stock - quantity, 8);
    return stock - quantity;
  };
  const auto left = co_await client.with_lock("product:8", {.wait = 1s}, take);
  std::cout << "the fenced transaction left " << left.value() << '\n';
}

void write_report(std::int64_t token, const std::stop_token& lost) {
  if (token > 0 && !lost.stop_requested()) std::cout << "the report is written under its mutex\n";
}

}  // namespace

asio::awaitable<void> locks(hotrow::Client client) {
  co_await hold_a_lease(client);
  co_await change_a_row(client, 3);
}

void mutex(const hotrow::Client& client) {
  hotrow::Mutex mutex = client.mutex("report");
  const std::unique_lock held(mutex, 2s);  // or std::shared_lock, std::scoped_lock
  if (held) write_report(mutex.token(), mutex.lost());
}

}  // namespace tour
