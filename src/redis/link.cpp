#include "redis/link.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "redis/refusal.hpp"

namespace hotrow::redis {
namespace {

constexpr Duration time_to_identify{3000};
constexpr Duration time_to_replicate{1000};
constexpr Duration time_to_report_replicas = time_to_replicate + Duration(2000);

}  // namespace

Link::Link(Scope& scope, Address address, Access access)
    : scope_(scope),
      address_(std::move(address)),
      access_(std::move(access)),
      plain_(std::make_shared<Connection>(scope, address_, access_)),
      replicated_(access_.replicas > 0 ? std::make_shared<Connection>(scope, address_, access_) : plain_),
      confirming_(scope, Error(Code::outcome_unknown, "the write was not replicated in time")),
      opening_feed_(scope, Error(Code::unavailable, "Redis did not answer in time")) {}

Call<void> Link::open() {
  Result<void> result = co_await plain_->open();
  if (result && replicated_ != plain_) result = co_await replicated_->open();
  if (result) result = co_await identify();
  if (result) co_return done;
  retire("connecting failed");
  co_return Error(Code::unavailable, result.error().detail, result.error().cause);
}

// Without INFO a restart looks like any broken connection, so each link counts as a new incarnation.
Call<void> Link::identify() {
  const Deadline deadline = Clock::now() + time_to_identify;
  const Reply server = (co_await ask(Command("INFO").arg("server"), deadline)).value();
  const Reply replication = (co_await ask(Command("INFO").arg("replication"), deadline)).value();
  for (const Reply* reply : {&server, &replication}) {
    if (!reply->is_error() || is_denial(reply->text)) continue;
    co_return Error(Code::unavailable,
                    fmt::format("cannot use {}: {}", describe(address_, access_), reply->text));
  }
  replication_id_ = replication.info("master_replid");
  const std::string_view run_id = server.info("run_id");
  incarnation_ = run_id.empty() ? random_hex(20) : std::string(run_id);
  incarnation_ += replication_id_;
  co_return done;
}

void Link::retire(std::string_view reason) {
  const auto self = shared_from_this();
  plain_->retire(reason);
  replicated_->retire(reason);
  if (const auto feed = feed_) feed->close(reason);
}

Call<Reply> Link::run(const Command& command, Deadline deadline, Options options) {
  const bool confirm = command.is_replicated() && access_.replicas > 0;
  const auto send = [&](bool with_text) {
    Connection& connection = confirm ? *replicated_ : *plain_;
    if (options.asking) detach(connection.send(Command("ASKING"), deadline));
    const std::string_view guard = options.guarded ? replication_id_ : std::string_view();
    return connection.send(command, deadline, {.with_text = with_text, .replication_id = guard});
  };
  Result<Reply> reply = co_await send(false);
  if (reply && reply->is_error() && classify_error(reply->text) == Refusal::no_script)
    reply = co_await send(true);
  if (!confirm || !reply || reply->is_error()) co_return reply;

  auto confirming =
      confirming_.join(deadline, [self = shared_from_this()] { return self->wait_for_replicas(); });
  const Result<void> confirmed = co_await std::move(confirming);
  if (!confirmed) co_return confirmed.error();
  co_return reply;
}

// One WAIT covers every earlier write of its connection.
Call<void> Link::wait_for_replicas() {
  const Command wait = Command("WAIT").arg(access_.replicas).arg(time_to_replicate.count());
  const auto reply = co_await replicated_->send(wait, Clock::now() + time_to_report_replicas);
  if (reply && reply->integer >= access_.replicas) co_return done;
  std::string cause = reply ? reply->text : reply.error().detail;
  if (cause.empty()) cause = fmt::format("{} of {} replicas confirmed it", reply->integer, access_.replicas);
  co_return Error(Code::outcome_unknown, "the write was not replicated: " + cause);
}

Call<std::shared_ptr<Feed>> Link::feed(Deadline deadline) {
  if (feed_ && feed_->is_open()) return Result<std::shared_ptr<Feed>>(feed_);
  return opening_feed_.join(deadline, [self = shared_from_this()] { return self->open_feed(); });
}

Call<std::shared_ptr<Feed>> Link::open_feed() {
  if (feed_ && feed_->is_open()) co_return feed_;
  const auto feed = std::make_shared<Feed>(scope_, address_, access_);
  (co_await feed->open()).value();
  if (!is_open()) feed->close("its server was given up");
  co_return feed_ = feed;
}

}  // namespace hotrow::redis
