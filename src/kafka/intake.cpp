// Feeds a topic's orders to a pool, thousands at a time so that they share transactions.
#include <map>
#include <set>

#include "base/crash.hpp"
#include "kafka/consumer.hpp"
#include "kafka/inbound.hpp"
#include "kafka/kafka.hpp"
#include "kafka/persist.hpp"
#include "stock/service.hpp"

namespace hotrow::kafka {
namespace {

using namespace std::chrono_literals;

// Carries the pool's answers from the loop to intake's thread.
class Mailbox {
 public:
  struct Answer {
    std::uint64_t number = 0;
    std::optional<Error> error;
  };

  void put(Answer answer) {
    const std::lock_guard lock(mutex_);
    answers_.push_back(std::move(answer));
    if (answers_.size() == 1) filled_.notify_one();
  }

  std::vector<Answer> take(Duration wait) {
    std::unique_lock lock(mutex_);
    if (wait > 0ms) filled_.wait_for(lock, wait, [&] { return !answers_.empty(); });
    return std::exchange(answers_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable filled_;
  std::vector<Answer> answers_;
};

class Intake {
 public:
  Intake(const KafkaConfig& kafka, stock::Service& pool, const std::string& name)
      : pool_(pool),
        config_(*pool.binding().config.intake),
        name_(name),
        complaint_(name),
        consumer_(kafka, config_.group.empty() ? "hotrow-" + pool.binding().name : config_.group,
                  config_.topic, [this](std::int32_t partition) { give_up(partition); }) {}

  void run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      is_full() ? wait_for_room() : receive();
      if (Clock::now() >= next_round_) retry_and_store();
    }
    for (const auto until = Clock::now() + 2s; open_.size() > waiting_.size() && Clock::now() < until;)
      collect(50ms);
  }

 private:
  // Enough for full batches, and far less than the pool's queue, which HTTP needs too.
  static constexpr Weight window{.rows = 4000, .bytes = 8U << 20};
  static constexpr Duration round = 250ms;
  // A pause drops the messages that have been fetched, so it is for outages and not for a busy moment.
  static constexpr Duration pause_after = 1s;

  bool is_full() const { return weight_.exceeds(window); }

  void receive() {
    consumer_.resume();
    poll(open_.empty() ? 100ms : 2ms);
    polled_ = Clock::now();
    collect(0ms);
  }

  // A consumer that does not poll is put out of its group.
  void wait_for_room() {
    collect(100ms);
    if (!is_full() || Clock::now() - polled_ < pause_after) return;
    consumer_.pause();
    poll(0ms);
  }

  void poll(Duration time) {
    const Consumer::Record record = consumer_.poll(time);
    if (!record || record->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) return;
    if (record->err != RD_KAFKA_RESP_ERR_NO_ERROR)
      return complaint_.make(rd_kafka_message_errstr(record.get()));
    std::optional<std::string_view> value;
    if (record->payload) value.emplace(static_cast<const char*>(record->payload), record->len);
    const stock::Binding& binding = pool_.binding();
    admit(Inbound(binding.config, binding.table().shape(), {config_.topic, record->partition, record->offset},
                  value));
  }

  // While earlier orders wait to be tried again, a new one queues behind them.
  void admit(Inbound order) {
    const Position position = order.position();
    if (next_.insert_or_assign(position.partition, position.offset + 1).second)
      log::info("{}: reads partition {} from offset {}", name_, position.partition, position.offset);
    ++pool_.intake_orders;
    weight_ = weight_ + order.weight();
    open_.emplace_hint(open_.end(), ++count_, std::move(order));
    if (waiting_.empty()) return submit(count_);
    waiting_.insert(count_);
  }

  void submit(std::uint64_t number) {
    pool_.submit(open_.at(number).request())
        .then([mailbox = mailbox_, number](const Result<Reservation>& result) {
          mailbox->put({number, result ? std::nullopt : std::optional(result.error())});
        });
  }

  void collect(Duration wait) {
    for (const auto& [number, error] : mailbox_->take(wait)) {
      const auto order = open_.find(number);
      if (order == open_.end()) continue;  // its partition has gone to another instance
      if (!error) {
        forget(order);
      } else if (order->second.advance(*error)) {
        crash_point("intake.before_refusal");
        submit(number);
      } else {
        complaint_.make("orders wait: " + error->detail);
        waiting_.insert(number);
      }
    }
  }

  void retry_and_store() {
    next_round_ = Clock::now() + round;
    for (const std::uint64_t number : std::exchange(waiting_, {})) submit(number);
    store_offsets();
  }

  // No offset passes an order whose verdict is not committed.
  void store_offsets() {
    Consumer::Offsets offsets = next_;
    for (const auto& [number, order] : open_) {
      std::int64_t& offset = offsets.at(order.position().partition);
      offset = std::min(offset, order.position().offset);
    }
    consumer_.store(offsets);
    pool_.intake_lag = consumer_.lag(offsets);
  }

  // Nothing of the partition is kept: should it come back, our offset would be an old one.
  void give_up(std::int32_t partition) {
    if (!next_.contains(partition)) return;
    store_offsets();
    next_.erase(partition);
    for (auto order = open_.begin(); order != open_.end();) {
      order->second.position().partition == partition ? forget(order++) : void(++order);
    }
  }

  void forget(std::map<std::uint64_t, Inbound>::iterator order) {
    weight_ = weight_ - order->second.weight();
    waiting_.erase(order->first);
    open_.erase(order);
  }

  stock::Service& pool_;
  const IntakeConfig& config_;
  const std::string& name_;
  const std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  Complaint complaint_;

  std::uint64_t count_ = 0;
  std::map<std::uint64_t, Inbound> open_;  // orders without a verdict, numbered as they came
  std::set<std::uint64_t> waiting_;        // those of them that the next round submits
  Weight weight_;                          // of open_
  Consumer::Offsets next_;                 // past the last message read
  Clock::time_point polled_;
  Clock::time_point next_round_;

  Consumer consumer_;  // last, since its destructor calls give_up()
};

}  // namespace

std::jthread start_intake(const KafkaConfig& kafka, stock::Service& pool) {
  return std::jthread([&kafka, &pool](const std::stop_token& stop) {
    const stock::Binding& binding = pool.binding();
    const auto name = fmt::format("{} from the topic {}", binding.source, binding.config.intake->topic);
    persist(stop, name, [&] { Intake(kafka, pool, name).run(stop); });
  });
}

}  // namespace hotrow::kafka
