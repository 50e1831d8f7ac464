// Relays one source's events to one topic, on the instance that has the cursor's lease.
//
// The lease only saves duplicates. Order needs none: every relay starts from what Kafka has acknowledged and
// skips nothing, so whichever copy of an event is stored first comes after the subject's earlier events.
#include <tuple>

#include <fmt/core.h>

#include "base/crash.hpp"
#include "base/log.hpp"
#include "base/time.hpp"
#include "event/cursor.hpp"
#include "event/feed.hpp"
#include "kafka/kafka.hpp"
#include "kafka/producer.hpp"
#include "sql/database.hpp"

namespace hotrow::kafka {
namespace {

using namespace std::chrono_literals;

class Relay {
 public:
  Relay(Context context, const KafkaConfig& kafka, const SourceConfig& source, event::Feed& feed,
        std::string topic, std::stop_token stop)
      : database_(*context.database),
        background_(context.background),
        kafka_(kafka),
        source_(source),
        feed_(feed),
        topic_(std::move(topic)),
        task_{feed.source(), "relay to " + topic_},
        cursor_(database_.dialect(), feed.source(), topic_),
        stop_(std::move(stop)) {}

  void run() {
    retry_forever(stop_, background_, task_, [this] {
      if (take_lease()) return lead();
      // Another instance that fails on the same event is no recovery.
      if (stuck_since_ && backlog().since == stuck_since_) return;
      report_success();
    });
  }

 private:
  static constexpr std::int64_t page = 10'000;
  static constexpr Duration renew_every = event::Cursor::lease / 3;
  static constexpr Duration report_stall_after = 3s;
  static constexpr Duration resign_after = 1min;  // another instance may be able to reach the brokers

  void lead() {
    try {
      Producer producer(kafka_, topic_);
      while (!stop_.stop_requested()) relay_page(producer);
    } catch (const std::exception&) {
      const Error failure = current_error();
      release_lease();
      if (failure.code == Code::cancelled) return;
      throw Exception(note_failure(failure.detail));
    }
    release_lease();
  }

  void relay_page(Producer& producer) {
    events_ = next_events();
    progressed_ = Clock::now();
    for (const Event& event : events_) send(producer, event);
    while (!events_.empty() && !flush(producer, events_.back().id)) wait_on();
    if (!events_.empty()) crash_point("relay.after_send");
    renew();
    report_success();
  }

  // A new cursor starts at the oldest event that is kept. One that is past the last event gets none, and
  // renew() finds out where to go on.
  Events next_events() {
    auto events = feed_.follow({.after = progress_.relayed, .limit = page, .wait = renew_every}, stop_).get();
    if (events || events.error().code != Code::gone) return std::move(events).value();
    Events oldest = feed_.follow({.limit = page, .wait = renew_every}, stop_).get().value();
    if (!oldest.empty() && oldest.front().id <= progress_.relayed) oldest.clear();
    return oldest;
  }

  void send(Producer& producer, const Event& event) {
    for (const PublishConfig& target : source_.publish) {
      if (target.topic != topic_) continue;
      for_each_message(target, event, [&](const Message& message) {
        while (!producer.send(message, event.id)) {
          if (!flush(producer, event.id - 1)) wait_on();
        }
      });
    }
  }

  // `sent` is the last event whose messages the producer has been given.
  bool flush(Producer& producer, std::int64_t sent) {
    producer.wait(200ms);
    const auto open = producer.first_open();
    const std::int64_t acknowledged = open ? *open - 1 : sent;
    if (acknowledged > progress_.relayed && acknowledged >= events_.front().id) {
      progress_.relayed = acknowledged;
      progress_.time = events_.at(static_cast<std::size_t>(acknowledged - events_.front().id)).time;
      progressed_ = Clock::now();
    }
    producer.require_sound();
    return !open;
  }

  void wait_on() {
    const auto stalled_for = Clock::now() - progressed_;
    if (stop_.stop_requested() || stalled_for > resign_after)
      throw Exception(Code::unavailable, "Kafka has not acknowledged");
    if (Clock::now() - leased_at_ <= renew_every) return;
    if (stalled_for > report_stall_after)
      background_.report(task_, note_failure("Kafka is not acknowledging"));
    renew();
  }

  // Takes or renews the lease. False if another instance has it.
  bool take_lease() {
    leased_at_ = Clock::now();
    const auto position =
        in_database([&](sql::Connection& connection) {
          return Result<std::optional<std::int64_t>>(cursor_.acquire(connection, progress_));
        }).value();
    progress_ = {.from = position.value_or(0), .relayed = position.value_or(0)};
    return position.has_value();
  }

  // Ends the lead as `cancelled` if the page that is being sent is no longer the next one.
  void renew() {
    const std::int64_t relayed = progress_.relayed;
    if (!take_lease()) {
      log::info("{}: another instance has taken over the {}", task_.source, task_.name);
    } else if (progress_.relayed < relayed) {
      log::warn("{}: the {} goes back from event {} to {}, since the database has, as after a restore",
                task_.source, task_.name, relayed, progress_.relayed);
    } else {
      return;
    }
    throw Exception(Code::cancelled, "the cursor has moved");
  }

  // Should this fail, the lease runs out.
  void release_lease() {
    std::ignore = in_database([&](sql::Connection& connection) {
      cursor_.release(connection, progress_);
      return done;
    });
    progress_ = {};
    events_.clear();
  }

  Error note_failure(std::string cause) {
    const Backlog waiting = backlog();
    stuck_since_ = waiting.since;
    if (waiting.since) {
      cause += fmt::format("; {} events wait in SQL, the oldest from {}", waiting.waiting,
                           format_time(*waiting.since));
    }
    return Error(Code::unavailable, std::move(cause));
  }

  void report_success() {
    stuck_since_.reset();
    background_.report(task_, done);
  }

  // Empty if it cannot be read.
  Backlog backlog() {
    const auto topics = feed_.backlog().get();
    if (!topics) return {};
    const auto ours = std::ranges::find(*topics, topic_, &Backlog::topic);
    return ours == topics->end() ? Backlog() : *ours;
  }

  template <class Work>
  std::invoke_result_t<Work, sql::Connection&> in_database(const Work& work) {
    return database_.run(Clock::now() + event::Cursor::lease, work).get();
  }

  sql::Database& database_;
  Background& background_;
  const KafkaConfig& kafka_;
  const SourceConfig& source_;
  event::Feed& feed_;
  const std::string topic_;
  const Background::Task task_;
  const event::Cursor cursor_;
  const std::stop_token stop_;

  Events events_;  // the page that is being sent
  event::Cursor::Progress progress_;
  Clock::time_point leased_at_;
  Clock::time_point progressed_;
  std::optional<Time> stuck_since_;  // the time of the oldest event that waited at the last failure
};

}  // namespace

std::jthread start_relay(Context context, const KafkaConfig& kafka, const SourceConfig& source,
                         event::Feed& feed, const std::string& topic) {
  return std::jthread([context, &kafka, &source, &feed, topic](std::stop_token stop) {
    Relay(context, kafka, source, feed, topic, std::move(stop)).run();
  });
}

}  // namespace hotrow::kafka
