#include "redis/feed.hpp"

namespace hotrow::redis {

Feed::Feed(Scope& scope, const Address& address, const Access& access)
    : connection_(std::make_shared<Connection>(scope, address, access)) {}

Call<void> Feed::open() {
  connection_->listen({
      .take =
          [weak = weak_from_this()](const Reply& reply) {
            const auto self = weak.lock();
            return self && self->take(reply);
          },
      .closed =
          [weak = weak_from_this()] {
            if (const auto self = weak.lock()) self->interrupt_all();
          },
  });
  return connection_->open();
}

// Subscribing again to a channel is harmless, and its reply tells the newcomer that it is established.
Call<Reply> Feed::add(const std::shared_ptr<Subscriber>& subscriber, Deadline deadline) {
  const auto& [names, sharded] = subscriber->channels;
  Command command(sharded ? "SSUBSCRIBE" : "SUBSCRIBE");
  for (const std::string& name : names) {
    subscribers_[{sharded, name}].insert(subscriber);
    command.arg(name);
  }
  return connection_->send(command, deadline, {}, names.size());
}

Call<void> Feed::remove(std::shared_ptr<Subscriber> subscriber, Deadline deadline) {
  const bool sharded = subscriber->channels.sharded;
  Command command(sharded ? "SUNSUBSCRIBE" : "UNSUBSCRIBE");
  std::vector<std::string> unwanted;
  for (const std::string& name : subscriber->channels.names) {
    const auto entry = subscribers_.find({sharded, name});
    if (entry == subscribers_.end()) continue;
    entry->second.erase(subscriber);
    if (!entry->second.empty()) continue;
    subscribers_.erase(entry);
    command.arg(unwanted.emplace_back(name));
  }
  if (unwanted.empty()) co_return done;
  if (sharded) leaving_.insert(unwanted.begin(), unwanted.end());
  const auto self = shared_from_this();
  const auto reply = co_await connection_->send(command, deadline, {}, unwanted.size());
  if (!reply || !reply->is_error() || !sharded) co_return done;
  for (const std::string& name : unwanted) leaving_.extract(name);
  co_return done;
}

bool Feed::take(const Reply& reply) {
  if (reply.elements.size() != 3) return false;
  const std::string& kind = reply[0].text;
  const std::string& name = reply[1].text;
  if (kind == "sunsubscribe" && !leaving_.extract(name)) {
    close("a channel's slot has moved");  // Redis ended the subscription itself
    return true;
  }
  if (kind != "message" && kind != "smessage") return false;
  const auto entry = subscribers_.find({kind == "smessage", name});
  if (entry == subscribers_.end()) return true;
  const std::vector listening(entry->second.begin(), entry->second.end());
  for (const auto& subscriber : listening) {
    subscriber->tell({.kind = Notice::Kind::message, .channel = name, .payload = reply[2].text});
  }
  return true;
}

void Feed::interrupt_all() {
  for (const auto& [channel, listening] : std::exchange(subscribers_, {})) {
    for (const auto& subscriber : listening) subscriber->interrupted.notify();
  }
}

}  // namespace hotrow::redis
