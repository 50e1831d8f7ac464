#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hotrow::redis {

// Channels that are joined in one command and left in one, as far as no other subscription wants them.
// On a cluster they are joined on the node that has the first one's slot.
struct Channels {
  std::vector<std::string> names;  // at least one
  bool sharded = false;            // SSUBSCRIBE, which needs Redis 7 and all names in one slot
};

// What a subscription's listener is told: a message, or a change in whether messages arrive.
struct Notice {
  enum class Kind {
    established,  // messages arrive from now on; earlier ones were missed, so look again at what they are
                  // about
    message,
    lost,    // messages are missed until it is established again, which is tried without end
    denied,  // by the user's ACL, or the server lacks the command; nothing follows, so poll
  };

  Kind kind = Kind::message;
  std::string_view channel;  // of a message; both last only for the call
  std::string_view payload;
};

// Runs on the loop, so it must not block or throw. It may subscribe, and end any subscription.
using Listener = std::function<void(const Notice&)>;

// Listens until it is destroyed or assigned to. Do that on the loop, and its listener is never called again.
class [[nodiscard]] Subscription {
 public:
  Subscription() = default;
  explicit Subscription(std::stop_source ending) : ending_(std::move(ending)) {}
  Subscription(Subscription&&) noexcept = default;
  Subscription& operator=(Subscription other) noexcept {
    ending_.swap(other.ending_);
    return *this;
  }
  ~Subscription() { ending_.request_stop(); }

 private:
  std::stop_source ending_{std::nostopstate};
};

}  // namespace hotrow::redis
