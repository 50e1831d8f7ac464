#include "room/service.hpp"

#include <chrono>
#include <string_view>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "base/deadline_guard.hpp"
#include "base/text.hpp"

namespace hotrow::room {
namespace {

// A step keeps Redis from all its other work, so it stays short.
constexpr Weight step_limit{.rows = 500, .bytes = 1U << 20};
constexpr Weight queue_limit{.rows = 100'000, .bytes = 16U << 20};

}  // namespace

Service::Service(Context context, std::string name, const RoomConfig& config, const Signer& signer)
    : source("rooms/" + name),
      context_(context),
      name_(std::move(name)),
      config_(config),
      signer_(signer),
      store_(*context.redis, name_, config, signer.shuffle_seed(name_, config.opens_at.value_or(Time()))),
      requests_(context.loop, {.batch = step_limit, .queue = queue_limit},
                [this](std::vector<Request> requests) { return run_batch(std::move(requests)); }),
      sweeper_(context.loop, std::chrono::seconds(1),
               context.background.reported({source, "sweep"}, [this] { return sweep(); })) {}

Call<void> Service::leave(std::string user) {
  const Result<Place> left = co_await submit(std::move(user), true);
  if (!left) co_return left.error();
  co_return done;
}

Call<RoomStatus> Service::status() const {
  if (sweeper_.is_closing()) return Error(Code::unavailable, "hotrow is shutting down");
  return transform(store_.step({}, {}, context_.deadline()),
                   [](const Step& step) { return step.room.status; });
}

Call<Place> Service::submit(std::string user, bool leaves) {
  if (auto error = check_id("user", user)) return *error;
  const Promise<Place> promise;
  requests_.submit({std::move(user), leaves, context_.deadline(), promise});
  return promise.call();
}

Call<void> Service::run_batch(std::vector<Request> requests) {
  refuse_late(requests);
  if (requests.empty()) co_return done;
  std::vector<std::string_view> leaving;
  std::vector<std::string_view> joining;
  for (const Request& request : requests) (request.leaves ? leaving : joining).emplace_back(request.user);
  const DeadlineGuard guard(context_.loop, requests,
                            Error(Code::unavailable, "Redis did not answer in time"));
  const Result<Step> step =
      co_await store_.step(leaving, joining, batch_deadline_of(requests, context_.timeout));
  std::size_t next = 0;
  for (const Request& request : requests) {
    if (!step) {
      request.promise.settle(step.error());
    } else if (request.leaves) {
      request.promise.settle(Place());
    } else {
      request.promise.settle(place_of(request.user, step->joined.at(next++), step->room));
    }
  }
  co_return done;
}

Result<Place> Service::place_of(const std::string& user, const Step::Joined& joined,
                                const Snapshot& room) const {
  if (const auto* waiting = std::get_if<Step::Waiting>(&joined))
    return waiting_place(config_, room, waiting->position);
  if (const auto* admitted = std::get_if<Step::Admitted>(&joined)) {
    return Place{.state = Place::State::admitted,
                 .ticket = signer_.ticket(name_, user, admitted->expires_at),
                 .expires_at = admitted->expires_at};
  }
  return Error(Code::overloaded, fmt::format("the room {} is full: {} users wait, which is its max_waiting",
                                             name_, config_.max_waiting));
}

Call<void> Service::sweep() {
  for (bool has_more = true; has_more && !sweeper_.is_closing();) {
    const Result<Step> step = co_await store_.step({}, {}, context_.deadline());
    if (!step) co_return step.error();
    has_more = step->has_more;
  }
  co_return done;
}

Call<void> Service::close() {
  std::ignore = co_await sweeper_.close();
  co_return co_await requests_.close();
}

}  // namespace hotrow::room

namespace hotrow {

Call<Place> Room::join(std::string user) const { return service_->join(std::move(user)); }

Call<void> Room::leave(std::string user) const { return service_->leave(std::move(user)); }

Call<RoomStatus> Room::status() const { return service_->status(); }

}  // namespace hotrow
