#include "lock/store.hpp"

#include <algorithm>
#include <tuple>
#include <type_traits>
#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"
#include "lock/embedded.hpp"
#include "redis/refusal.hpp"

namespace hotrow::lock {
namespace {

constexpr Duration time_to_withdraw{30'000};
constexpr Duration longest_withdraw_pause{500};

struct Scripts {
  redis::Script acquire{embedded::acquire_lua};
  redis::Script renew{embedded::renew_lua};
  redis::Script release{embedded::release_lua};
  redis::Script withdraw{embedded::withdraw_lua};
  redis::Script raise_last_token{embedded::raise_last_token_lua};
  redis::Script status{embedded::status_lua};
};

// Never destroyed, since a Lease may be dropped as the program exits.
const Scripts& scripts() {
  static const auto* const all = new Scripts;
  return *all;
}

std::optional<Duration> time_left(const redis::Reply& ms) {
  return ms.integer < 0 ? std::nullopt : std::optional(Duration(ms.integer));
}

Result<Store::Answer> read_answer(const redis::Reply& reply, Requester requester, Clock::time_point sent) {
  const std::string& kind = reply[0].text;
  if (kind == "busy") return Error(Code::busy, "the lock is held by someone else");
  if (kind == "id_reused") return Error(Code::id_reused, "this id holds the lock in another mode");
  if (kind == "other_permits") {
    return Error(Code::invalid_request,
                 fmt::format("permits is {}, but the name is held with {}: all its holders must agree, and a "
                             "plain lock counts as 1",
                             requester.permits, reply[1].integer));
  }
  if (kind == "queued") {
    return Store::Answer(Queued{.sent = sent,
                                .server_time = Time(Duration(reply[1].integer)),
                                .poll_in = time_left(reply[2]),
                                .is_new_place = reply[3].integer == 1});
  }
  requester.owner = reply[1].text;
  Handle handle{.requester = std::move(requester),
                .token = parse_integer<std::int64_t>(reply[2].text).value()};
  return Store::Answer(
      Grant{.handles = {std::move(handle)}, .since = sent, .left = Duration(reply[3].integer)});
}

// As lock.lua spells it.
std::string mode_of(const Requester& requester) {
  if (requester.mode == LockMode::shared) return "read";
  return requester.permits == 1 ? "write" : std::to_string(requester.permits);
}

// Waits for the calls of a multi-lock's names. A refusal by one stands for all. An outage that has stopped
// only some of them leaves the outcome unknown.
template <class T>
Call<T> await_all(std::vector<Call<T>> calls) {
  std::vector<Grant> grants;
  std::vector<Error> errors;
  for (Call<T>& call : calls) {
    Result<T> result = co_await std::move(call);
    if (!result) {
      errors.push_back(result.error());
    } else if constexpr (!std::is_void_v<T>) {
      grants.push_back(*std::move(result));
    }
  }
  const auto refusal = std::ranges::find_if(errors, is_refusal);
  if (refusal != errors.end()) co_return *refusal;
  if (!errors.empty()) {
    const auto is_unknown = [](const Error& error) { return error.code == Code::outcome_unknown; };
    if (errors.size() < calls.size() || std::ranges::any_of(errors, is_unknown))
      errors.front().code = Code::outcome_unknown;
    co_return errors.front();
  }
  if constexpr (std::is_void_v<T>) {
    co_return done;
  } else {
    co_return join(std::move(grants));
  }
}

// Starts a call for each name at once, since the names may be on different Cluster nodes.
template <class Start>
auto for_each_name(const Handles& handles, Start start) {
  if (handles.size() == 1) return start(handles.front());
  std::vector<std::invoke_result_t<Start, const Handle&>> calls;
  calls.reserve(handles.size());
  for (const Handle& handle : handles) calls.push_back(start(handle));
  return await_all(std::move(calls));
}

}  // namespace

bool is_refusal(const Error& error) {
  return error.code == Code::busy || error.code == Code::id_reused || error.code == Code::invalid_request ||
         error.code == Code::not_held;
}

Call<Store::Answer> Store::acquire(Requester requester, const Request& request, bool keeps_waiting,
                                   Deadline deadline) {
  redis::Command command = call(scripts().acquire, requester);
  command.arg(request.lease.count())
      .arg(request.id.value_or(""))
      .arg(presence_timeout.count())
      .arg(keeps_waiting ? 1 : 0)
      .arg(request.is_provisional ? 1 : 0);
  const auto now = Clock::now();
  const auto sent = co_await send(std::move(command.replicated()), deadline);
  if (!sent) co_return sent.error();
  co_return read_answer(sent->reply, std::move(requester), now);
}

Call<Grant> Store::claim(const Handles& handles, const Request& request, Deadline deadline) {
  return for_each_name(handles, [&](const Handle& handle) {
    return transform(acquire(handle.requester, request, false, deadline),
                     [](Answer answer) { return std::get<Grant>(std::move(answer)); });
  });
}

Call<Grant> Store::renew(const Handles& handles, std::optional<Duration> lease, Deadline deadline) {
  return for_each_name(handles, [&](const Handle& handle) { return renew_one(handle, lease, deadline); });
}

Call<void> Store::release(const Handles& handles) {
  return for_each_name(handles, [this](const Handle& handle) { return release_one(handle); });
}

Call<void> Store::withdraw(const Handles& handles) {
  return for_each_name(handles, [this](const Handle& handle) { return withdraw(handle.requester); });
}

Call<Grant> Store::renew_one(Handle handle, std::optional<Duration> lease, Deadline deadline) {
  redis::Command command = call(scripts().renew, handle.requester);
  command.arg(handle.token).arg(lease.value_or(Duration::zero()).count());
  const auto now = Clock::now();
  const auto sent = co_await send(std::move(command), deadline);
  if (!sent) co_return sent.error();
  if (sent->reply.integer == 0) co_return not_held_error();
  Grant renewed{.since = now, .left = Duration(sent->reply.integer)};
  renewed.handles.push_back(std::move(handle));
  co_return std::move(renewed);
}

Call<void> Store::release_one(const Handle& handle) {
  redis::Command command = call(scripts().release, handle.requester);
  const auto sent = co_await send(std::move(command.arg(handle.token)), context_.deadline());
  if (!sent) co_return sent.error();
  if (sent->reply.integer == 0 && !sent->was_repeated) co_return not_held_error();
  co_return done;
}

Call<void> Store::withdraw(Requester requester) {
  const Deadline give_up = Clock::now() + time_to_withdraw;
  Backoff backoff(longest_withdraw_pause);
  for (;;) {
    const auto sent = co_await send(call(scripts().withdraw, requester), context_.deadline());
    if (sent) co_return done;
    if (scope_.is_closing() || Clock::now() >= give_up) co_return sent.error();
    std::ignore = co_await scope_.sleep(backoff.next());
  }
}

Call<void> Store::raise_last_token(std::string name, std::int64_t token) {
  redis::Command command = call(scripts().raise_last_token, {.name = std::move(name)});
  const auto sent = co_await send(std::move(command.arg(token)), context_.deadline());
  co_return sent ? done : sent.error();
}

Call<LockStatus> Store::status(std::string name) {
  redis::Command command = call(scripts().status, {.name = std::move(name)});
  const auto sent = co_await send(std::move(command), context_.deadline());
  if (!sent) co_return Error(Code::unavailable, sent.error().detail);
  const redis::Reply& reply = sent->reply;
  LockStatus status{
      .holders = reply[1].integer, .waiters = reply[2].integer, .expires_in = time_left(reply[3])};
  if (reply[0].text != "free")
    status.mode = reply[0].text == "write" ? LockMode::exclusive : LockMode::shared;
  status.permits = parse_integer<std::int64_t>(reply[0].text);
  co_return status;
}

redis::Command Store::call(const redis::Script& script, const Requester& requester) const {
  redis::Command command(script);
  for (const std::string& key : layout.keys(requester)) command.key(key);
  command.arg(requester.owner).arg(mode_of(requester)).arg(layout.prefix);
  command.arg(layout.redisson ? braced(requester.name) : "");
  return command;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes what Redis holds
Call<Store::Sent> Store::send(redis::Command command, Deadline deadline) {
  auto first = co_await context_.redis->send(command, deadline);
  if (first) co_return Sent{.reply = *std::move(first)};
  Error error = first.error();
  if (redis::is_cut_short_by_move(error.detail)) error.code = Code::outcome_unknown;
  if (error.code != Code::outcome_unknown || Clock::now() >= deadline) co_return redis::as_outage(error);
  auto second = co_await context_.redis->send(command, deadline);
  if (!second) co_return error;
  co_return Sent{.reply = *std::move(second), .was_repeated = true};
}

}  // namespace hotrow::lock
