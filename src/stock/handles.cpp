// The public handles Stock and Pool.
#include "base/combiner.hpp"
#include "base/time.hpp"
#include "stock/service.hpp"

namespace hotrow {
namespace {

std::optional<stock::Ticket> shown_now(std::optional<std::string> ticket) {
  if (!ticket) return std::nullopt;
  return stock::Ticket{*std::move(ticket), wall_time()};
}

}  // namespace

using Kind = stock::Request::Kind;

Call<Reservation> Stock::reserve(Order order) const {
  auto& [id, items, user, hold, data, ticket] = order.fields_;
  return endpoint_->change({.kind = Kind::reserve,
                            .id = std::move(id),
                            .user = std::move(user),
                            .hold = hold,
                            .data = std::move(data),
                            .ticket = shown_now(std::move(ticket))},
                           std::move(items));
}

Call<Reservation> Stock::confirm(std::string id) const {
  return endpoint_->change({.kind = Kind::confirm, .id = std::move(id)});
}

Call<Reservation> Stock::extend(std::string id, Duration hold) const {
  return endpoint_->change({.kind = Kind::extend, .id = std::move(id), .hold = hold});
}

Call<Reservation> Stock::release(std::string id, std::optional<Reservation::State> expect) const {
  return endpoint_->change({.kind = Kind::release, .id = std::move(id), .expect = expect});
}

// A cart's edit must not reach an order that has been paid meanwhile.
Call<Reservation> Stock::amend(Change change) const {
  change.expect_ = change.expect_.value_or(Reservation::State::held);
  return submit(std::move(change), false);
}

Call<Reservation> Stock::release(Change change) const { return submit(std::move(change), true); }

Call<Reservation> Stock::submit(Change change, bool is_release) const {
  return endpoint_->change({.kind = is_release ? Kind::release_some : Kind::amend,
                            .id = std::move(change.id_),
                            .hold = change.hold_,
                            .expect = change.expect_,
                            .ticket = shown_now(std::move(change.ticket_)),
                            .change = std::move(change.change_)},
                           std::move(change.items_));
}

Result<void> Stock::check_capacity(std::size_t request_bytes) const {
  if (endpoint_->is_full(request_bytes)) return queue_is_full();
  return done;
}

Call<Reservation> Stock::reservation(std::string id) const { return endpoint_->reservation(std::move(id)); }

Pool::Pool(std::shared_ptr<stock::Service> service) : Stock(std::move(service)) {}

stock::Service& Pool::service() const { return static_cast<stock::Service&>(endpoint()); }

Call<Restocked> Pool::restock(Delivery delivery) const {
  return transform(
      service().change({.kind = Kind::restock, .id = std::move(delivery.id_)}, std::move(delivery.items_)),
      stock::to_restocked);
}

Call<Adjusted> Pool::adjust(Adjustment adjustment) const {
  return service().adjust(
      {.kind = Kind::adjust, .id = std::move(adjustment.id_), .user = std::move(adjustment.actor_)},
      std::move(adjustment.items_), adjustment.is_count_);
}

Call<ReservationPage> Pool::reservations(const ReservationQuery& query) const {
  return service().reservations(query);
}

Call<std::vector<Level>> Pool::levels(std::vector<Key> keys, LevelOptions options) const {
  return service().levels(std::move(keys), std::move(options));
}

Call<Events> Pool::events(EventQuery query) const { return service().feed().read(query); }

Call<std::vector<Backlog>> Pool::backlog() const { return service().feed().backlog(); }

}  // namespace hotrow
