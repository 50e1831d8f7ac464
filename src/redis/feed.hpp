#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "redis/connection.hpp"
#include "redis/subscription.hpp"

namespace hotrow::redis {

// The state behind a Subscription.
struct Subscriber {
  // Calls the listener, unless the subscription has ended.
  void tell(const Notice& notice) const {
    if (!ending.stop_requested()) listener(notice);
  }

  Channels channels;
  Listener listener;
  std::stop_source ending;
  Signal interrupted;  // its feed has closed, or its handle has gone
};

// A connection that subscribes, and who listens to which of its channels.
class Feed : public std::enable_shared_from_this<Feed> {
 public:
  Feed(Scope& scope, const Address& address, const Access& access);

  // These three are as Connection's. When the connection closes, every subscriber is interrupted.
  Call<void> open();
  bool is_open() const { return connection_->is_open(); }
  void close(std::string_view reason) { connection_->close(reason); }

  // Gives Redis's reply. Whatever that is, remove() must follow.
  Call<Reply> add(const std::shared_ptr<Subscriber>& subscriber, Deadline deadline);
  // Leaves those of the subscriber's channels that no other subscriber wants.
  Call<void> remove(std::shared_ptr<Subscriber> subscriber, Deadline deadline);

 private:
  using Channel = std::pair<bool, std::string>;  // sharded or not, and its name

  bool take(const Reply& reply);
  void interrupt_all();

  std::shared_ptr<Connection> connection_;
  std::map<Channel, std::set<std::shared_ptr<Subscriber>>> subscribers_;
  std::multiset<std::string> leaving_;  // sharded channels whose SUNSUBSCRIBE is under way
};

}  // namespace hotrow::redis
