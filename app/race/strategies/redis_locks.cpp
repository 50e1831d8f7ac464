#include "app/race/strategies/redis_locks.hpp"

#include "app/race/strategies/embedded.hpp"

namespace hotrow::race {
namespace {

constexpr Duration lock_expiry = 2 * request_timeout;
constexpr Duration longest_sleep = std::chrono::seconds(1);  // in case a message is lost

}  // namespace

Outcome SpinLock::serve(Worker& worker, const Request& request) {
  const std::string key = cache.key("lock", subject_ ? subject_(request) : request.row);
  if (!lock(worker, key, request.number)) return Outcome::gave_up;
  try {
    const Outcome outcome = body_(worker, request);
    unlock(key, request.number);
    return outcome;
  } catch (const sql::Failure&) {
    unlock(key, request.number);
    throw;
  }
}

bool SpinLock::lock(Worker& worker, const std::string& key, std::int64_t token) {
  const Deadline deadline = Clock::now() + request_timeout;
  const auto set = redis::Command("SET").key(key).arg(token).arg("NX").arg("PX").arg(lock_expiry.count());
  while (cache.send(set).is_nil()) {
    if (Clock::now() > deadline) return false;
    wait_before_retry();
    ++worker.extra_cost.retries;
  }
  return true;
}

void SpinLock::unlock(const std::string& key, std::int64_t token) {
  static const redis::Script script(hotrow::strategies::embedded::unlock_lua);
  cache.send(redis::Command(script).key(key).arg(token).arg(channel));
}

PubSubLock::PubSubLock(const Settings& settings, Unguarded body) : SpinLock(settings, body) {
  using Kind = redis::Notice::Kind;
  channel = cache.key("released", 0);
  subscription_ = cache.subscribe(channel, [signal = released_](const redis::Notice& notice) {
    if (notice.kind == Kind::established || notice.kind == Kind::message) signal->notify();
  });
  if (!released_->wait(request_timeout))
    throw Exception(Code::unavailable, "Redis does not let us subscribe to " + channel);
}

void PubSubLock::wait_before_retry() { released_->wait(longest_sleep); }

void PubSubLock::WakeSignal::notify() {
  const std::lock_guard lock(mutex);
  is_set = true;
  changed.notify_one();
}

bool PubSubLock::WakeSignal::wait(Duration time) {
  std::unique_lock lock(mutex);
  return changed.wait_for(lock, time, [this] { return std::exchange(is_set, false); });
}

}  // namespace hotrow::race
