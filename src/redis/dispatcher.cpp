#include "redis/dispatcher.hpp"

#include "redis/refusal.hpp"

namespace hotrow::redis {
namespace {

constexpr std::size_t most_commands = 65'536;
constexpr std::size_t most_command_bytes = 64U << 20;
constexpr Duration longest_retry_pause{100};

// While a slot moves, only a command can find out which of its two nodes has a key.
Command probe_for(std::string_view key) { return Command("EXISTS").key(key); }

bool is_redirect(const Result<Reply>& reply) {
  const Refusal refusal = reply && reply->is_error() ? classify_error(reply->text) : Refusal::none;
  return refusal == Refusal::moved || refusal == Refusal::ask;
}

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

Call<std::string> Dispatcher::incarnation(std::string key, Deadline deadline) {
  co_await scope_.loop().enter();
  Request probe{.command = probe_for(key), .deadline = deadline};
  const Result<Reply> reply = co_await deliver(probe);
  if (!reply) co_return Error(Code::unavailable, reply.error().detail);
  co_return probe.link->incarnation();
}

// This one bound covers every queue on the way to a server.
Call<Reply> Dispatcher::deliver(Request& request) {
  scope_.loop().assert_current();
  if (scope_.is_closing()) co_return closed_error();
  if (commands_ >= most_commands || bytes_ >= most_command_bytes) {
    co_return Error(Code::overloaded, "too many commands are waiting for Redis");
  }
  scope_.begin();
  ++commands_;
  bytes_ += request.command.bytes();
  Result<Reply> reply = co_await send_with_retries(request);
  bytes_ -= request.command.bytes();
  --commands_;
  HOTROW_ASSERT(commands_ > 0 || bytes_ == 0);
  scope_.end();
  co_return reply;
}

Call<Reply> Dispatcher::send_with_retries(Request& request) {
  Backoff backoff(longest_retry_pause);
  for (;;) {
    auto linking = request.redirect ? topology_.link(*request.redirect, request.deadline)
                                    : topology_.link(slot_of(request.command.first_key()), request.deadline);
    auto link = co_await std::move(linking);
    if (!link) co_return link.error();
    request.link = *std::move(link);

    // Another incarnation must not run the command, but it may point to the node that should.
    const bool foreign = request.incarnation && request.incarnation != request.link->incarnation();
    std::optional<Command> probe;
    if (foreign) probe = probe_for(request.command.first_key());
    const Command& command = foreign ? *probe : request.command;
    const Link::Options options{.asking = request.asking, .guarded = request.incarnation.has_value()};
    Result<Reply> reply = co_await request.link->run(command, request.deadline, options);
    if (foreign && !is_redirect(reply)) {
      co_return Error(Code::unavailable, "Redis has restarted or failed over");
    }
    if (reply ? !reply->is_error() : reply.error().code != Code::unavailable) co_return reply;

    // It did not run: it was refused, or its connection was given up before it was sent.
    const Error error = reply ? refusal_error(reply->text) : reply.error();
    if (reply && !prepare_retry(request, reply->text)) co_return error;
    const Duration pause = backoff.next();
    if (Clock::now() + 2 * pause >= request.deadline) co_return error;  // a late try would end unknown
    if (!co_await scope_.sleep(pause)) co_return error;
  }
}

bool Dispatcher::prepare_retry(Request& request, const std::string& error) {
  const Refusal refusal = classify_error(error);
  request.redirect.reset();
  request.asking = refusal == Refusal::ask;
  switch (refusal) {
    case Refusal::moved: detach(topology_.refresh(Deadline::max())); [[fallthrough]];
    case Refusal::ask:
      request.redirect = redirect_target(error, request.link->address());
      return request.redirect.has_value();
    case Refusal::demoted:
    case Refusal::reincarnated: request.link->retire(error); return true;
    case Refusal::transient: return true;
    case Refusal::none:
    case Refusal::no_script:
    case Refusal::persistent: return false;
  }
  return false;
}

}  // namespace hotrow::redis
