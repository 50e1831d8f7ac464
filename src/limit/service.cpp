#include "limit/service.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>

#include "base/key.hpp"
#include "limit/bucket.hpp"
#include "limit/embedded.hpp"
#include "redis/client.hpp"
#include "redis/refusal.hpp"

namespace hotrow {

Call<Allowance> Limit::take(const Key& key, std::int64_t n) const { return service_->take(key, n); }

namespace limit {
namespace {

// The next batch waits no longer for this one, so a Cluster node that is stuck stops only its own keys.
constexpr Duration longest_batch_wait{50};

const redis::Script& take_script() {
  static const redis::Script script(embedded::take_lua);
  return script;
}

// No column gives the key a type, so each of its parts counts as text.
Result<RowKey> spelling_of(const Key& key) {
  const KeyShape shape(std::vector(std::max<std::size_t>(key.parts().size(), 1), KeyType::text));
  Result<RowKey> spelled = shape.canonical(key);
  if (spelled && spelled->empty()) return Error(Code::invalid_request, "key must not be empty");
  return spelled;
}

double to_double(const std::string& text) {
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

Service::Service(Context context, const std::string& name, const LimitConfig& settings)
    : context_(context),
      settings_(settings),
      key_prefix_(fmt::format("{}limit:{}:", context.redis->prefix(), name)),
      scope_(context.loop),
      slow_batch_(context.loop, [this] { std::exchange(batch_end_, {}).settle(done); }),
      takes_(context.loop,
             {.batch = {.rows = 1024, .bytes = 1U << 20}, .queue = {.rows = 100'000, .bytes = 32U << 20}},
             [this](std::vector<Take> takes) { return run(std::move(takes)); }) {}

Call<Allowance> Service::take(const Key& key, std::int64_t n) {
  Result<RowKey> spelled = spelling_of(key);
  if (!spelled) return spelled.error();
  if (n < 1 || n > burst_of(settings_)) {
    return Error(Code::invalid_request,
                 fmt::format("n must be from 1 to {}, the limit's burst", burst_of(settings_)));
  }
  Take request{.key = *std::move(spelled), .n = n, .deadline = context_.deadline()};
  Call<Allowance> call = request.promise.call();
  takes_.submit(std::move(request));
  return call;
}

Call<void> Service::close() {
  std::ignore = co_await takes_.close();
  slow_batch_.disable();
  co_return co_await scope_.close();
}

Call<void> Service::run(std::vector<Take> takes) {
  context_.loop.assert_current();
  refuse_late(takes);
  if (takes.empty()) return done;
  batch_end_ = {};
  Call<void> ended = batch_end_.call();
  slow_batch_.ring_by(Clock::now() + longest_batch_wait);
  scope_.spawn(send_batch(std::move(takes), batch_end_));
  return ended;
}

// A script can name the keys of only one Cluster slot. Without Cluster, the whole batch is one script.
Call<void> Service::send_batch(std::vector<Take> takes, Promise<void> batch_end) {
  const Deadline deadline = batch_deadline_of(takes, context_.timeout);
  std::unordered_map<std::string, std::vector<Take>> by_key;
  for (Take& request : takes) by_key[request.key].push_back(std::move(request));
  std::map<int, std::vector<KeyTakes>> by_slot;
  for (auto& [key, its_takes] : by_key) {
    hot_keys.note(key, its_takes.size());
    std::string redis_key = key_prefix_ + key;
    const int slot = context_.redis->is_cluster() ? redis::slot_of(redis_key) : 0;
    by_slot[slot].push_back({.redis_key = std::move(redis_key), .takes = std::move(its_takes)});
  }
  std::vector<Call<void>> scripts;
  scripts.reserve(by_slot.size());
  for (auto& [slot, keys] : by_slot) scripts.push_back(send_script(std::move(keys), deadline));
  for (Call<void>& script : scripts) std::ignore = co_await std::move(script);
  batch_end.settle(done);
  co_return done;
}

// It is never sent twice. Takes whose reply is lost may have counted, but nobody was let through on them.
Call<void> Service::send_script(std::vector<KeyTakes> keys, Deadline deadline) {
  redis::Command command(take_script());
  for (const KeyTakes& key : keys) command.key(key.redis_key);
  command.arg(settings_.rate).arg(settings_.per.count()).arg(burst_of(settings_));
  for (const KeyTakes& key : keys) {
    command.arg(std::ssize(key.takes));
    for (const Take& request : key.takes) command.arg(request.n);
  }
  const Result<redis::Reply> used = co_await context_.redis->send(command, deadline);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (used) {
      answer(keys[i].takes, to_double((*used)[i].text));
    } else {
      for (const Take& request : keys[i].takes) request.promise.settle(redis::as_outage(used.error()));
    }
  }
  co_return done;
}

void Service::answer(const std::vector<Take>& takes, double used) {
  Bucket bucket(settings_, used);
  for (const Take& request : takes) {
    const Allowance allowance = bucket.take(request.n);
    ++(allowance.allowed ? allowed_ : refused_);
    request.promise.settle(allowance);
  }
}

}  // namespace limit
}  // namespace hotrow
