#include "counter/service.hpp"

namespace hotrow::counter {
namespace {

search::Counts stored_counts(const Current<Binding>& binding, sql::Connection& connection,
                             std::span<const RowKey> keys) {
  search::Counts counts;
  sql::Trip trip;
  binding->select(trip, keys, sql::Lock::none,
                  [&](std::size_t index, const Due::Row& row) { counts[keys[index]] = row.stored; });
  connection.run(std::move(trip));
  return counts;
}

}  // namespace

Service::Service(Stores stores, Binding bound)
    : binding(std::move(bound)),
      buffer(*stores.redis, binding->name(), binding->config().once_per),
      writer(stores, buffer),
      reader(stores, binding, buffer),
      flusher(stores, binding, buffer) {
  if (const auto& search = binding->config().search) {
    copier.emplace(stores, binding->name(), *search, std::bind_front(stored_counts, std::cref(binding)));
  }
}

Call<void> Service::close() {
  auto reads = reader.close();
  co_await writer.close();
  co_await flusher.close();
  if (copier) co_await copier->close();
  co_return co_await std::move(reads);
}

}  // namespace hotrow::counter
