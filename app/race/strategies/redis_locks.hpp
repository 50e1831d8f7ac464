// The two Redis locks that applications put around a read and a write. Both are kept through COMMIT.
#pragma once

#include <condition_variable>
#include <mutex>

#include "app/race/session.hpp"
#include "app/race/strategy.hpp"

namespace hotrow::race {

using Unguarded = Outcome (*)(Worker&, const Request&);

// SET NX with an expiry, sent again and again until it succeeds.
class SpinLock : public Instance {
 public:
  // One lock for each number that `subject` gives; by default that is the hot row.
  using Subject = std::int64_t (*)(const Request&);

  SpinLock(const Settings& settings, Unguarded body, Subject subject = nullptr)
      : cache(settings), body_(body), subject_(subject) {}

  Outcome serve(Worker& worker, const Request& request) override;

 protected:
  // Runs after each attempt that finds the lock taken. By default the next attempt follows at once.
  virtual void wait_before_retry() {}

  Cache cache;
  std::string channel;  // that hears of each release, if it is not empty

 private:
  bool lock(Worker& worker, const std::string& key, std::int64_t token);
  void unlock(const std::string& key, std::int64_t token);

  Unguarded body_;
  Subject subject_;
};

// As Redisson does it: a release is published, and wakes one waiter in each process to try again.
class PubSubLock final : public SpinLock {
 public:
  PubSubLock(const Settings& settings, Unguarded body);

 private:
  // The listener shares it, and may outlive us.
  struct WakeSignal {
    void notify();
    bool wait(Duration time);

    std::mutex mutex;
    std::condition_variable changed;
    bool is_set = false;
  };

  void wait_before_retry() override;

  std::shared_ptr<WakeSignal> released_ = std::make_shared<WakeSignal>();
  redis::Subscription subscription_;
};

}  // namespace hotrow::race
