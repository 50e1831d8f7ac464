#include "base/combiner.hpp"
#include "stock/service.hpp"

namespace hotrow {

using Kind = stock::Request::Kind;

Call<Reservation> Pool::reserve(Order order) const {
  auto& [id, items, user, hold, data] = order.fields_;
  return service_->change({.kind = Kind::reserve,
                           .id = std::move(id),
                           .user = std::move(user),
                           .hold = hold,
                           .data = std::move(data)},
                          std::move(items));
}

Call<Reservation> Pool::confirm(std::string id) const {
  return service_->change({.kind = Kind::confirm, .id = std::move(id)});
}

Call<Reservation> Pool::extend(std::string id, Duration hold) const {
  return service_->change({.kind = Kind::extend, .id = std::move(id), .hold = hold});
}

Call<Reservation> Pool::release(std::string id, std::optional<Reservation::State> expect) const {
  return service_->change({.kind = Kind::release, .id = std::move(id), .expect = expect});
}

Call<Restocked> Pool::restock(Delivery delivery) const {
  return transform(
      service_->change({.kind = Kind::restock, .id = std::move(delivery.id_)}, std::move(delivery.items_)),
      stock::to_restocked);
}

Result<void> Pool::check_capacity(std::size_t request_bytes) const {
  if (service_->is_full(request_bytes)) return queue_is_full();
  return done;
}

Call<Reservation> Pool::reservation(std::string id) const { return service_->reservation(std::move(id)); }

Call<std::vector<Level>> Pool::levels(std::vector<Key> keys) const {
  return service_->levels(std::move(keys));
}

Call<Events> Pool::events(EventQuery query) const { return service_->feed().read(query); }

Call<std::vector<Backlog>> Pool::backlog() const { return service_->feed().backlog(); }

}  // namespace hotrow
