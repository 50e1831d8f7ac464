#include "redis/dispatcher.hpp"

#include "redis/refusal.hpp"

namespace hotrow::redis {
namespace {

constexpr std::size_t most_commands = 65'536;
constexpr std::size_t most_command_bytes = 64U << 20;
constexpr Duration longest_retry_pause{100};

Error refusal_error(const std::string& error) {
  if (classify_error(error) == Refusal::none) return {Code::rejected, error};
  return {Code::unavailable, "Redis refused the command: " + error};
}

}  // namespace

Call<Reply> Dispatcher::send(Command command, std::optional<std::string> incarnation, Deadline deadline) {
  co_await scope_.loop().enter();
  Request request{.command = std::move(command), .incarnation = std::move(incarnation), .deadline = deadline};
  co_return co_await deliver(request);
}

// While a slot moves, only a command can find out which of its two nodes has the key.
Call<std::string> Dispatcher::incarnation(std::string key, Deadline deadline) {
  co_await scope_.loop().enter();
  if (scope_.is_closing()) co_return closed_error();
  if (const int slot = slot_of(key); !moving_[slot]) {
    const auto link = co_await topology_.link(slot, deadline);
    if (!link) co_return link.error();
    co_return (*link)->incarnation();
  }
  Request probe{.command = Command("EXISTS").key(key), .deadline = deadline};
  const Result<Reply> reply = co_await deliver(probe);
  if (!reply) co_return Error(Code::unavailable, reply.error().detail);
  if (!probe.asking) moving_.reset(probe.command.slot());
  co_return probe.link->incarnation();
}

// This one bound covers every queue on the way to a server.
Call<Reply> Dispatcher::deliver(Request& request) {
  if (scope_.is_closing()) co_return closed_error();
  if (commands_ >= most_commands || bytes_ >= most_command_bytes) {
    co_return Error(Code::overloaded, "too many commands are waiting for Redis");
  }
  scope_.begin();
  ++commands_;
  bytes_ += request.command.bytes();
  Result<Reply> reply = co_await attempt_until_settled(request);
  bytes_ -= request.command.bytes();
  --commands_;
  scope_.end();
  co_return reply;
}

Call<Reply> Dispatcher::attempt_until_settled(Request& request) {
  Backoff backoff(longest_retry_pause);
  for (;;) {
    auto linking = request.redirect ? topology_.link(*request.redirect, request.deadline)
                                    : topology_.link(request.command.slot(), request.deadline);
    auto link = co_await std::move(linking);
    if (!link) co_return link.error();
    request.link = *std::move(link);
    if (request.incarnation && request.incarnation != request.link->incarnation()) {
      co_return Error(Code::unavailable, "Redis has restarted or failed over");
    }

    const Link::Options options{.asking = request.asking, .guarded = request.incarnation.has_value()};
    Result<Reply> reply = co_await request.link->run(request.command, request.deadline, options);
    if (reply ? !reply->is_error() : reply.error().code != Code::unavailable) co_return reply;

    // It did not run: it was refused, or its connection was given up before it was sent.
    const Error error = reply ? refusal_error(reply->text) : reply.error();
    if (reply && !prepare_retry(request, reply->text)) co_return error;
    const Duration pause = backoff.next();
    const bool too_late =
        Clock::now() + 2 * pause >= request.deadline;  // a last-moment try would end unknown
    if (too_late || !co_await scope_.sleep(pause)) co_return error;
  }
}

bool Dispatcher::prepare_retry(Request& request, const std::string& error) {
  const Refusal refusal = classify_error(error);
  request.redirect.reset();
  request.asking = refusal == Refusal::ask;
  switch (refusal) {
    case Refusal::moved: detach(topology_.refresh(Deadline::max())); [[fallthrough]];
    case Refusal::ask:
      moving_[request.command.slot()] = request.asking;
      request.redirect = redirect_target(error, request.link->address());
      return request.redirect.has_value();
    case Refusal::demoted:
    case Refusal::reincarnated: request.link->retire(error); return true;
    case Refusal::passing: return true;
    case Refusal::none:
    case Refusal::no_script:
    case Refusal::standing: return false;
  }
  return false;
}

}  // namespace hotrow::redis
