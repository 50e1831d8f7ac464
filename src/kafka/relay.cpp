// Relays one source's events to one topic, on the instance that holds the cursor's lease.
//
// The lease only saves duplicates. Order needs none: every relay starts from what Kafka has acknowledged and
// skips nothing, so whichever copy of an event is stored first comes after the subject's earlier events.
#include "base/crash.hpp"
#include "base/time.hpp"
#include "event/cursor.hpp"
#include "event/feed.hpp"
#include "kafka/kafka.hpp"
#include "kafka/persist.hpp"
#include "kafka/producer.hpp"
#include "sql/database.hpp"

namespace hotrow::kafka {
namespace {

using namespace std::chrono_literals;

class Relay {
 public:
  Relay(Stores stores, const KafkaConfig& kafka, const SourceConfig& source, event::Feed& feed,
        std::string topic, std::stop_token stop)
      : database_(*stores.database),
        kafka_(kafka),
        source_(source),
        feed_(feed),
        topic_(std::move(topic)),
        name_(fmt::format("{} to the topic {}", feed.source(), topic_)),
        cursor_(database_.dialect(), feed.source(), topic_),
        stop_(std::move(stop)),
        stalled_(name_) {}

  void run() {
    persist(stop_, name_, [this] {
      if (hold()) lead();
    });
  }

 private:
  static constexpr std::int64_t page = 10'000;
  static constexpr Duration renew_every = event::Cursor::lease / 3;
  static constexpr Duration complain_after = 3s;
  static constexpr Duration resign_after = 1min;  // another instance may be able to reach the brokers

  void lead() {
    try {
      Producer producer(kafka_, topic_);
      while (!stop_.stop_requested()) relay_page(producer);
    } catch (const std::exception& failure) {
      resign();
      throw Exception(Code::unavailable, with_backlog(failure.what()));
    }
    resign();
  }

  void relay_page(Producer& producer) {
    const Events events = next_events();
    progressed_ = Clock::now();
    for (const Event& event : events) send(producer, event);
    while (!events.empty() && !flush(producer, events.back().id)) wait_on();
    if (!events.empty()) crash_point("relay.after_send");
    renew();
  }

  // A new cursor starts at the oldest event that is kept.
  Events next_events() {
    auto events = feed_.follow({.after = relayed_, .limit = page, .wait = renew_every}, stop_).get();
    if (!events && events.error().code == Code::gone)
      events = feed_.follow({.limit = page, .wait = renew_every}, stop_).get();
    return std::move(events).value();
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
    if (const std::int64_t acknowledged = open ? *open - 1 : sent; acknowledged > relayed_) {
      relayed_ = acknowledged;
      progressed_ = Clock::now();
    }
    producer.require_sound();
    return !open;
  }

  void wait_on() {
    const auto stalled_for = Clock::now() - progressed_;
    if (stop_.stop_requested() || stalled_for > resign_after)
      throw Exception(Code::unavailable, "Kafka has not acknowledged");
    if (stalled_for > complain_after && stalled_.is_due())
      stalled_.make(with_backlog("Kafka is not acknowledging"));
    if (Clock::now() - held_ > renew_every) renew();
  }

  bool hold() {
    held_ = Clock::now();
    const auto position = in_database([&](sql::Connection& connection) {
                            return Result<std::optional<std::int64_t>>(cursor_.hold(connection, relayed_));
                          }).value();
    relayed_ = position.value_or(0);
    return position.has_value();
  }

  void renew() {
    if (!hold()) throw Exception(Code::not_held, "another instance has taken over");
  }

  // Should this fail, the lease runs out.
  void resign() {
    std::ignore = in_database([&](sql::Connection& connection) {
      cursor_.release(connection, relayed_);
      return done;
    });
    relayed_ = 0;
  }

  std::string with_backlog(std::string trouble) {
    const auto topics = feed_.backlog().get();
    for (const Backlog& backlog : topics ? *topics : std::vector<Backlog>()) {
      if (backlog.topic != topic_ || !backlog.since) continue;
      trouble += fmt::format("; {} events wait in SQL, the oldest from {}", backlog.waiting,
                             format_time(*backlog.since));
    }
    return trouble;
  }

  template <class Work>
  std::invoke_result_t<Work, sql::Connection&> in_database(const Work& work) {
    return database_.run(Clock::now() + event::Cursor::lease, work).get();
  }

  sql::Database& database_;
  const KafkaConfig& kafka_;
  const SourceConfig& source_;
  event::Feed& feed_;
  const std::string topic_;
  const std::string name_;
  const event::Cursor cursor_;
  const std::stop_token stop_;

  std::int64_t relayed_ = 0;  // Kafka has acknowledged every event up to this one
  Clock::time_point held_;
  Clock::time_point progressed_;
  Complaint stalled_;
};

}  // namespace

std::jthread start_relay(Stores stores, const KafkaConfig& kafka, const SourceConfig& source,
                         event::Feed& feed, const std::string& topic) {
  return std::jthread([stores, &kafka, &source, &feed, topic](std::stop_token stop) {
    Relay(stores, kafka, source, feed, topic, std::move(stop)).run();
  });
}

}  // namespace hotrow::kafka
