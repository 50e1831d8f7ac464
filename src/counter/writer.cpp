#include "counter/writer.hpp"

#include "counter/merger.hpp"

namespace hotrow::counter {
namespace {

constexpr auto resend_pause = std::chrono::milliseconds(20);

Result<Added> to_added(char verdict) {
  if (Buffer::Verdict{verdict} == Buffer::Verdict::overflow) {
    return Error(Code::rejected, "the key's pending count would pass 64 bits");
  }
  return Added{.counted = Buffer::Verdict{verdict} == Buffer::Verdict::counted};
}

}  // namespace

Writer::Writer(Stores stores, Buffer& buffer)
    : stores_(stores),
      buffer_(buffer),
      adds_(stores.loop,
            {.batch = {.rows = 8192, .bytes = 4U << 20}, .queue = {.rows = 100'000, .bytes = 32U << 20}},
            [this](std::vector<Request> requests) { return run(std::move(requests)); }) {}

Call<Added> Writer::add(Increment increment) {
  Request request{.increment = std::move(increment), .deadline = stores_.deadline()};
  auto call = request.promise.call();
  adds_.submit(std::move(request));
  return call;
}

// Each script takes the next requests that merge into as many adds as a script may have.
Call<void> Writer::run(std::vector<Request> requests) {
  for (std::span<const Request> rest = requests; !rest.empty();) {
    Merger merger;
    std::vector<std::size_t> places;
    while (places.size() < rest.size() && merger.merged().size() < Buffer::adds_per_script) {
      places.push_back(merger.add(rest[places.size()].increment));
    }
    const auto verdicts = co_await send(merger.merged(), rest.front().deadline);
    for (std::size_t i = 0; i < places.size(); ++i) {
      rest[i].promise.settle(verdicts ? to_added((*verdicts)[places[i]]) : verdicts.error());
    }
    rest = rest.subspan(places.size());
  }
  co_return done;
}

Call<std::string> Writer::send(std::span<const Increment> increments, Deadline deadline) {
  ++sequence_;
  while (Clock::now() < deadline) {
    const bool is_fresh = !enrolment_;
    if (is_fresh) {
      auto joined = co_await buffer_.join(deadline);
      if (!joined) co_return Error(Code::unavailable, joined.error().detail);
      enrolment_ = *std::move(joined);
    }
    auto verdicts = co_await buffer_.add(*enrolment_, sequence_, increments, deadline);
    if (verdicts && !verdicts->empty()) co_return verdicts;
    if (!verdicts) {
      const Error error = verdicts.error();
      if (error.code == Code::outcome_unknown) co_return co_await resend(increments, error, deadline);
      // Redis does not undo the start of a script that fails.
      if (error.code == Code::rejected) co_return Error(Code::outcome_unknown, error.detail);
      if (is_fresh) co_return error;
    }
    enrolment_.reset();  // nothing was done, and it may be that Redis has changed since we joined
  }
  co_return Error(Code::unavailable, "the deadline passed before the add was attempted");
}

// Only under the same enrolment: a Redis that has lost writes no longer knows whether the script ran.
Call<std::string> Writer::resend(std::span<const Increment> increments, Error lost, Deadline deadline) {
  while (Clock::now() + resend_pause < deadline) {
    co_await stores_.loop.sleep(resend_pause);
    auto verdicts = co_await buffer_.add(*enrolment_, sequence_, increments, deadline);
    if (verdicts && !verdicts->empty()) co_return verdicts;
    if (verdicts) break;
    const auto incarnation = co_await buffer_.incarnation(deadline);
    if (incarnation && *incarnation != enrolment_->incarnation) break;
  }
  co_return lost;
}

}  // namespace hotrow::counter
