#include "redis/connection.hpp"

#include <vector>

#include <fmt/core.h>

#include "base/metrics.hpp"
#include "redis/refusal.hpp"

namespace hotrow::redis {
namespace {

constexpr Duration time_to_open{3000};
constexpr Duration time_to_retire{400};
constexpr std::size_t read_bytes = 16U << 10;
constexpr std::string_view no_answer = "it did not answer in time";

Command auth_command(const Login& login) {
  Command auth("AUTH");
  if (!login.user.empty()) auth.arg(login.user);
  return auth.arg(login.password);
}

// A server that lacks AUTH quotes its arguments in the error, so only known errors are passed on.
std::string login_problem(const std::string& error) {
  if (error.starts_with("ERR max number") || error.starts_with("DENIED")) return error;
  if (error.find("without any password") != std::string::npos)
    return "it has no password, but the URL gives one";
  return "it refused the user or the password";
}

// A server that is loading or full has nothing against our settings.
Error refused(const std::string& problem) {
  const bool is_passing =
      classify_error(problem) == Refusal::transient || problem.starts_with("ERR max number");
  return {Code::unavailable, problem, is_passing ? Error::Cause::other : Error::Cause::bad_settings};
}

// A server too old for HELLO is taken on trust.
std::optional<std::string> hello_problem(const Reply& hello, const Access& access) {
  if (hello.text.starts_with("NOAUTH")) return "it needs a password";
  if (hello.is_error() && !is_denial(hello.text)) return hello.text;
  const std::string_view mode = hello.field("mode");
  if (!mode.empty() && mode != access.mode) {
    return fmt::format("it runs in {} mode, but the URL's scheme is for {} mode", mode, access.mode);
  }
  if (access.must_be_primary && hello.field("role") == "replica") return "it is a replica";
  return std::nullopt;
}

}  // namespace

std::string describe(const Address& address, const Access& access) {
  return access.label.empty() ? "Redis at " + to_string(address) : access.label;
}

Connection::Connection(Scope& scope, Address address, Access access)
    : scope_(scope),
      address_(std::move(address)),
      access_(std::move(access)),
      socket_(scope.loop(), access_.tls.get()),
      alarm_(scope.loop(), [this] { expire(); }) {}

Call<void> Connection::open() {
  scope_.loop().assert_current();
  HOTROW_ASSERT(state_ == State::fresh || state_ == State::closed);
  const auto self = shared_from_this();
  on_closing_.emplace(scope_.closing(), [this] { close("the client is closed"); });
  close_at_ = Clock::now() + time_to_open;
  alarm_.ring_by(close_at_);
  Result<void> result = co_await socket_.connect(address_);
  if (result && state_ == State::fresh) {
    state_ = State::open;
    scope_.spawn(read_replies());
    result = co_await greet();
  }
  if (!result) close(result.error().detail);
  if (!is_open()) {
    Error error = failure(Code::unavailable);
    if (!result) error.cause = result.error().cause;
    co_return error;
  }
  close_at_ = Deadline::max();
  co_return done;
}

Call<void> Connection::greet() {
  const Login& login = access_.login;
  if (!login.user.empty() || !login.password.empty()) {
    const Reply auth = (co_await send(auth_command(login), close_at_)).value();
    if (auth.is_error()) co_return refused(login_problem(auth.text));
  }
  const Reply hello = (co_await send(Command("HELLO").arg(2), close_at_)).value();
  if (const auto problem = hello_problem(hello, access_)) co_return refused(*problem);
  if (login.database != 0) {
    const Reply select = (co_await send(Command("SELECT").arg(login.database), close_at_)).value();
    if (select.is_error()) co_return refused(select.text);
  }
  co_return done;
}

Call<Reply> Connection::send(const Command& command, Deadline deadline, Command::Form form,
                             std::size_t replies) {
  scope_.loop().assert_current();
  HOTROW_ASSERT(replies > 0);
  if (!is_open()) return failure(Code::unavailable);
  if (deadline <= Clock::now()) return Error(Code::unavailable, "the deadline passed before Redis was asked");
  command.encode(outbox_, form);
  ++traffic.redis_commands;
  pending_.push_back({.deadline = deadline, .replies = replies});
  ++unsent_;
  alarm_.ring_by(deadline);
  if (!std::exchange(writing_, true)) scope_.spawn(write_commands());
  return pending_.back().promise.call();
}

Call<void> Connection::write_commands() {
  const auto self = shared_from_this();
  co_await scope_.loop().yield();  // so that the commands of this turn share a write
  while (unsent_ > 0) {
    unsent_ = 0;
    const std::string bytes = std::exchange(outbox_, {});
    const auto written = co_await socket_.write(bytes);
    if (!written) retire(written.error().detail);  // replies that came before the break can still be read
  }
  writing_ = false;
  co_return done;
}

Call<void> Connection::read_replies() {
  const auto self = shared_from_this();
  std::vector<char> buffer(read_bytes);
  while (state_ != State::closed) {
    auto reply = reader_.next();
    if (!reply) {
      close(reply.error().detail);
    } else if (*reply) {
      deliver(std::move(**reply));
    } else if (const auto size = co_await socket_.read_some(buffer)) {
      reader_.feed({buffer.data(), *size});
    } else {
      close(size.error().detail);
    }
  }
  co_return done;
}

void Connection::deliver(Reply reply) {
  if (listener_.take && listener_.take(reply)) return;
  if (pending_.size() == unsent_)
    return close(reply.is_error() ? reply.text : "it sent a reply to no command");
  if (!reply.is_error() && --pending_.front().replies > 0) return;
  const Promise<Reply> promise = std::move(pending_.front().promise);
  pending_.pop_front();
  if (state_ == State::retired && pending_.empty()) close(reason_);
  promise.settle(std::move(reply));
}

// An overdue command keeps its place in the queue, so its reply, if it still comes, goes to nobody.
void Connection::expire() {
  const auto self = shared_from_this();
  const Deadline now = Clock::now();
  if (close_at_ <= now) return close(no_answer);
  const auto overdue = [now](const Pending& pending) { return pending.deadline <= now; };
  if (std::ranges::any_of(pending_, overdue)) retire(no_answer);
  std::vector<Promise<Reply>> late;
  alarm_.ring_by(close_at_);
  for (const Pending& pending : pending_) {
    if (overdue(pending)) {
      late.push_back(pending.promise);
    } else {
      alarm_.ring_by(pending.deadline);
    }
  }
  for (const auto& promise : late) promise.settle(failure(Code::outcome_unknown));
}

void Connection::retire(std::string_view reason) {
  if (state_ == State::retired) return;
  if (!is_open() || pending_.size() == unsent_) return close(reason);
  close_at_ = std::min(close_at_, Clock::now() + time_to_retire);
  alarm_.ring_by(close_at_);
  stop_sending(State::retired, reason);
}

void Connection::close(std::string_view reason) {
  scope_.loop().assert_current();
  if (state_ == State::closed) return;
  const auto self = shared_from_this();
  socket_.close();
  alarm_.disable();
  stop_sending(State::closed, reason);
  for (const Pending& sent : std::exchange(pending_, {})) sent.promise.settle(failure(Code::outcome_unknown));
  if (listener_.closed) listener_.closed();
}

void Connection::stop_sending(State state, std::string_view reason) {
  const auto self = shared_from_this();
  if (std::exchange(state_, state) != State::retired) reason_ = reason;
  outbox_.clear();
  HOTROW_ASSERT(unsent_ <= pending_.size());
  const auto first_unsent = pending_.end() - static_cast<std::ptrdiff_t>(std::exchange(unsent_, 0));
  const std::vector<Pending> unsent(first_unsent, pending_.end());
  pending_.erase(first_unsent, pending_.end());
  for (const Pending& pending : unsent) pending.promise.settle(failure(Code::unavailable));
}

Error Connection::failure(Code code) const {
  const char* const lead = code == Code::unavailable ? "cannot use" : "no reply came from";
  return {code, fmt::format("{} {}: {}", lead, describe(address_, access_), reason_)};
}

}  // namespace hotrow::redis
