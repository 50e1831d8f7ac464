#pragma once

#include <variant>
#include <vector>

#include "base/context.hpp"
#include "base/scope.hpp"
#include "lock/layout.hpp"
#include "redis/client.hpp"

namespace hotrow::lock {

// For how long a client counts as alive after it last asked about a lock that it waits for.
inline constexpr Duration presence_timeout{1500};

// Redis's answer to an acquire that must wait for the lock.
struct Queued {
  Clock::time_point sent;
  Time server_time;                 // no earlier than `sent`
  std::optional<Duration> poll_in;  // by then the lock may be free, with no message to say so
  bool is_new_place = false;
};

// Whether the error is a script's answer, and not an outage.
bool is_refusal(const Error& error);

// The locks in Redis, a script for each call and name. All of it runs on the loop, and `scope` waits for it.
class Store {
 public:
  using Answer = std::variant<Grant, Queued>;

  Store(Context context, Scope& scope, Layout names)
      : layout(std::move(names)), context_(context), scope_(scope) {}

  // Unless `keeps_waiting`, it is `busy` in place of Queued. It is `invalid_request` while the name is held
  // with another number of permits.
  Call<Answer> acquire(Requester requester, const Request& request, bool keeps_waiting, Deadline deadline);
  // Acquires again what these requesters were granted, without waiting. It fails if any of them does.
  Call<Grant> claim(const Handles& handles, const Request& request, Deadline deadline);
  // Without a lease, for the one that it was acquired with. Both are `not_held` if any of the names is.
  Call<Grant> renew(const Handles& handles, std::optional<Duration> lease, Deadline deadline);
  Call<void> release(const Handles& handles);
  // Undoes an acquire, however far it got. It keeps trying through a short outage.
  Call<void> withdraw(Requester requester);
  Call<void> withdraw(const Handles& handles);

  // Makes the name's later tokens higher than `token`.
  Call<void> raise_last_token(std::string name, std::int64_t token);
  // Changes nothing. Any failure of Redis is `unavailable`.
  Call<LockStatus> status(std::string name);

  const Layout layout;

 private:
  struct Sent {
    redis::Reply reply;
    bool was_repeated = false;
  };

  Call<Grant> renew_one(Handle handle, std::optional<Duration> lease, Deadline deadline);
  Call<void> release_one(const Handle& handle);
  redis::Command call(const redis::Script& script, const Requester& requester) const;
  // Sends once more if the reply is lost.
  Call<Sent> send(redis::Command command, Deadline deadline);

  Context context_;
  Scope& scope_;
};

}  // namespace hotrow::lock
