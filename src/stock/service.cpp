#include "stock/service.hpp"

#include <tuple>

#include <fmt/core.h>

#include "sql/database.hpp"
#include "stock/batch.hpp"
#include "stock/page.hpp"

namespace hotrow::stock {
namespace {

using namespace std::chrono_literals;

// A Batch that decides adjustments.
struct AdjustmentBatch {
  void load(std::span<const Request* const> requests) { batch.load(requests); }
  commit::Verdict<Adjusted> decide(const Request& request) { return batch.adjust(request); }
  void save(sql::Pipeline& pipeline) { batch.save(pipeline); }

  Batch batch;
};

}  // namespace

Service::Service(Context context, const Pools& pools, Binding binding)
    : Endpoint(context, pools, binding.name),
      binding_(std::move(binding)),
      feed_(context, binding_->source, binding_->config.retain_events),
      levels_(context, binding_),
      adjustments_(context, adjustment_feature()),
      retention_(context.loop, std::clamp<Duration>(binding_->config.retain / 2, 500ms, 1min),
                 context.background.reported({binding_->source, "retention"},
                                             [this] { return forget_finished(); })) {
  if (!binding_->config.gate || !context.redis) return;  // SQL decides alone while Redis is missing
  gate_.emplace(context, pools, binding_, [this](Request request, Deadline deadline) {
    const TraceScope scope(request.trace);
    return changes().submit(std::move(request), deadline);
  });
}

commit::Feature Service::adjustment_feature() const {
  commit::Feature whole = feature();
  whole.decide = commit::GroupCommit<Request, Adjusted>::in_batches(
      [this](sql::Connection& connection) { return AdjustmentBatch{{connection, pools()}}; });
  return whole;
}

void Service::start_expiry() { expiry_.emplace(context(), *binding_, changes()); }

Call<Reservation> Service::admit(Request request) {
  if (gate_ && request.kind == Request::Kind::reserve && !request.has_filter())
    return gate_->submit(std::move(request));
  return Endpoint::admit(std::move(request));
}

Call<Reservation> Service::submit(Request request) {
  pools().note_keys(request);
  return changes().submit(std::move(request), context().deadline(), commit::Lane::normal);
}

Call<Adjusted> Service::adjust(Request request, std::vector<Line> items, const std::vector<bool>& is_count) {
  auto valid = validate(std::move(request), std::move(items));
  if (!valid) return valid.error();
  for (std::size_t i = 0; i < is_count.size(); ++i) {
    OrderLine& line = valid->lines.at(i);
    line.is_count = is_count[i];
    if (line.is_count && line.quantity < 0)
      return Error(Code::invalid_request, fmt::format("items[{}].count must not be negative", i));
  }
  return adjustments_.submit(*std::move(valid), context().deadline());
}

Call<ReservationPage> Service::reservations(const ReservationQuery& query) {
  auto request = stock::validate(query, binding_->name, binding_->table().shape());
  if (!request) return request.error();
  return context().database->run(
      context().deadline(),
      [this, request = *std::move(request)](sql::Connection& connection) {
        return Result<ReservationPage>(read_page(connection, *binding_, request));
      },
      reads());
}

Call<void> Service::forget_finished() {
  const auto forget = [&](sql::Connection& connection) {
    return Result<bool>(
        ReservationStore(connection.dialect()).forget(connection, binding_->name, binding_->config.retain));
  };
  for (bool more = binding_->config.retain != forever; more && !retention_.is_closing();) {
    more = (co_await context().database->run(context().deadline(), forget, reads())).value();
  }
  co_return done;
}

Call<void> Service::close() {
  std::ignore = co_await feed_.close();
  std::ignore = co_await levels_.close();
  if (expiry_) std::ignore = co_await expiry_->close();
  std::ignore = co_await retention_.close();
  if (gate_) std::ignore = co_await gate_->close();
  std::ignore = co_await adjustments_.close();
  co_return co_await Endpoint::close();
}

}  // namespace hotrow::stock
