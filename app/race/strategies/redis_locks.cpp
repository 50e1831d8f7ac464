#include "app/race/strategies/redis_locks.hpp"

#include "app/race/strategies/embedded.hpp"

namespace hotrow::race {
namespace {

constexpr Duration lock_expiry = 2 * patience;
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
  const Deadline deadline = Clock::now() + patience;
  const auto set = redis::Command("SET").key(key).arg(token).arg("NX").arg("PX").arg(lock_expiry.count());
  while (cache.send(set).is_nil()) {
    if (Clock::now() > deadline) return false;
    wait_before_retry();
    ++worker.effort.retries;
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
  subscription_ = cache.subscribe(channel, [bell = bell_](const redis::Notice& notice) {
    if (notice.kind == Kind::established || notice.kind == Kind::message) bell->ring();
  });
  if (!bell_->wait(patience))
    throw Exception(Code::unavailable, "Redis does not let us subscribe to " + channel);
}

void PubSubLock::wait_before_retry() { bell_->wait(longest_sleep); }

void PubSubLock::Bell::ring() {
  const std::lock_guard lock(mutex);
  has_rung = true;
  rung.notify_one();
}

bool PubSubLock::Bell::wait(Duration time) {
  std::unique_lock lock(mutex);
  return rung.wait_for(lock, time, [this] { return std::exchange(has_rung, false); });
}

}  // namespace hotrow::race
