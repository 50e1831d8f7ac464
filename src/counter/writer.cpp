#include "counter/writer.hpp"

#include <algorithm>
#include <tuple>

#include "base/deadline_guard.hpp"
#include "counter/rejection.hpp"
#include "counter/rules.hpp"

namespace hotrow::counter {
namespace {

constexpr auto resend_pause = std::chrono::milliseconds(20);
constexpr Duration most_time_lost{10};  // by an add that shares an earlier one's deadline
constexpr int most_tries = 4;           // a slot that moves can end one session and cut the next one short

Result<Added> to_added(char verdict) {
  if (Buffer::Verdict{verdict} == Buffer::Verdict::overflow) {
    return Error(Code::rejected, "the key's pending count would pass 64 bits");
  }
  return Added{.counted = Buffer::Verdict{verdict} == Buffer::Verdict::counted};
}

}  // namespace

Writer::Writer(Context context, const Current<Binding>& binding, Buffers& buffers, HotKeys& hot_keys)
    : context_(context),
      binding_(binding),
      buffers_(buffers),
      hot_keys_(hot_keys),
      resolver_(context, binding),
      adds_(context.loop,
            {.batch = {.rows = 8192, .bytes = 4U << 20}, .queue = {.rows = 100'000, .bytes = 32U << 20}},
            [this](std::vector<Request> requests) { return run(std::move(requests)); }) {}

Call<Added> Writer::add(Increment increment) {
  const Deadline deadline = context_.deadline();
  std::optional<RowKey> name;
  if (is_mergeable(increment)) {
    auto shared =
        adds_.join(increment.key, [&](Request& queued) { return queued.merge(increment.amount, deadline); });
    if (shared) return *std::move(shared);
    name = increment.key;
  }
  Request request{.increment = std::move(increment), .deadline = deadline};
  auto call = request.promise.call();
  adds_.submit(std::move(request), std::move(name));
  return call;
}

std::optional<Call<Added>> Writer::Request::merge(std::int64_t amount, Deadline own_deadline) {
  if (own_deadline < deadline || own_deadline > deadline + most_time_lost) return std::nullopt;
  increment.amount += amount;
  ++callers;
  return promise.call();
}

Call<void> Writer::close() {
  std::ignore = co_await adds_.close();
  co_return co_await resolver_.close();
}

Call<void> Writer::run(std::vector<Request> requests) {
  context_.loop.assert_current();
  if (binding_->needs_key_lookup()) std::ignore = co_await use_own_keys(requests);
  refuse_late(requests);
  if (requests.empty()) co_return done;
  const Deadline batch_deadline = batch_deadline_of(requests, context_.timeout);
  const DeadlineGuard guard(context_.loop, requests,
                            Error(Code::outcome_unknown, "Redis did not answer in time"));
  std::vector<Increment> increments;
  increments.reserve(requests.size());
  for (Request& request : requests) {
    hot_keys_.note(request.increment.key, request.callers);
    increments.push_back(std::move(request.increment));
  }

  const Buffers::Pointer buffer = buffers_.current();
  if (session_ && session_->id != buffer->settings().id) session_.reset();
  // Each script's callers are answered while Redis runs the next.
  std::span<const Request> sent;
  Result<std::string> verdicts;
  for (std::size_t first = 0; first < requests.size(); first += sent.size()) {
    const std::size_t count = std::min(requests.size() - first, Buffer::keys_per_script);
    Call<std::string> sending = send(*buffer, std::span(increments).subspan(first, count), batch_deadline);
    if (!sent.empty()) co_await context_.loop.yield();  // behind the write of the script
    answer(sent, verdicts);
    sent = std::span(requests).subspan(first, count);
    verdicts = co_await std::move(sending);
  }
  answer(sent, verdicts);
  co_return done;
}

void Writer::answer(std::span<const Request> requests, const Result<std::string>& verdicts) {
  for (std::size_t i = 0; i < requests.size(); ++i)
    requests[i].promise.settle(verdicts ? to_added((*verdicts)[i]) : verdicts.error());
}

// Adds for a key that the database cannot hold are answered, and taken out.
Call<void> Writer::use_own_keys(std::vector<Request>& requests) {
  std::vector<RowKey> keys;
  keys.reserve(requests.size());
  for (const Request& request : requests) keys.push_back(request.increment.key);
  // An add that is late here is never sent, since run() then takes it out.
  const DeadlineGuard guard(context_.loop, requests,
                            Error(Code::unavailable, "the deadline passed before the add was attempted"));
  std::ignore = co_await resolver_.resolve(std::move(keys));
  std::erase_if(requests, [this](const Request& request) {
    const auto* own = resolver_.find(request.increment.key);
    if (own && !*own) request.promise.settle(Error(Code::rejected, cannot_encode_key));
    return own && !*own;
  });
  for (Request& request : requests) {
    Increment& increment = request.increment;
    const auto* own = resolver_.find(increment.key);
    if (own && *own != increment.key) increment.given_key = std::exchange(increment.key, own->value());
  }
  co_return done;
}

Call<std::string> Writer::send(Buffer& buffer, std::span<const Increment> increments, Deadline deadline) {
  HOTROW_ASSERT(!increments.empty() && increments.size() <= Buffer::keys_per_script);
  ++sequence_;
  Result<std::string> verdicts = Error(Code::unavailable, "the deadline passed before the add was attempted");
  for (int tries = 0; tries < most_tries && Clock::now() < deadline; ++tries) {
    verdicts = co_await attempt(buffer, increments, deadline);
    if (verdicts || verdicts.error().code != Code::unavailable) break;
    session_.reset();  // nothing was done, perhaps because Redis has changed since we joined
  }
  co_return verdicts;
}

Call<std::string> Writer::attempt(Buffer& buffer, std::span<const Increment> increments, Deadline deadline) {
  if (!session_) {
    auto joined = co_await buffer.join(deadline);
    if (!joined) co_return Error(Code::unavailable, joined.error().detail);
    session_ = *std::move(joined);
  }
  auto verdicts = co_await buffer.add(*session_, sequence_, increments, deadline);
  if (verdicts && verdicts->empty()) co_return Error(Code::unavailable, "Redis has started a new epoch");
  if (verdicts) co_return verdicts;
  const Error error = verdicts.error();
  if (error.code == Code::outcome_unknown) co_return co_await resend(buffer, increments, error, deadline);
  // Redis does not undo the start of a script that fails.
  co_return error.code == Code::rejected ? Error(Code::outcome_unknown, error.detail) : error;
}

// Only under the same session: a Redis that has lost writes no longer knows whether the script ran.
Call<std::string> Writer::resend(Buffer& buffer, std::span<const Increment> increments, Error lost,
                                 Deadline deadline) {
  HOTROW_ASSERT(session_.has_value());
  while (Clock::now() + resend_pause < deadline) {
    std::ignore = co_await context_.loop.sleep(resend_pause);
    auto verdicts = co_await buffer.add(*session_, sequence_, increments, deadline);
    if (verdicts && !verdicts->empty()) co_return verdicts;
    if (verdicts) break;
    const auto incarnation = co_await buffer.incarnation(deadline);
    if (incarnation && *incarnation != session_->incarnation) break;
  }
  co_return lost;
}

}  // namespace hotrow::counter
