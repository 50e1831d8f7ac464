// Feeds a topic's orders to a pool, thousands at a time so that they share transactions.
#include <condition_variable>
#include <map>
#include <set>
#include <tuple>

#include "base/crash.hpp"
#include "base/log.hpp"
#include "kafka/consumer.hpp"
#include "kafka/first_messages.hpp"
#include "kafka/inbound.hpp"
#include "kafka/intake_store.hpp"
#include "kafka/kafka.hpp"
#include "sql/database.hpp"
#include "stock/service.hpp"

namespace hotrow::kafka {
namespace {

using namespace std::chrono_literals;

// Carries the pool's answers from the loop to intake's thread.
class AnswerQueue {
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

Background::Task consumer_task(const stock::Service& pool) {
  return {pool.binding().source, "intake consumer"};
}

class Intake {
 public:
  Intake(Context context, const KafkaConfig& kafka, stock::Service& pool, const IntakeStore& store)
      : context_(context),
        pool_(pool),
        store_(store),
        config_(*pool.binding().config.intake),
        source_(pool.binding().source),
        first_messages_(kafka, config_.topic),
        consumer_(kafka, config_.group.empty() ? "hotrow-" + pool.binding().name : config_.group,
                  config_.topic, [this](std::int32_t partition) { give_up(partition); }) {}

  // It also ends after a rewind, since a new consumer keeps nothing of the deleted topic.
  void run(const std::stop_token& stop) {
    while (!stop.stop_requested() && !is_rewound_) {
      if (is_full()) {
        wait_for_room();
      } else {
        receive();
      }
      if (Clock::now() >= next_round_) run_round();
    }
    // The orders that have been submitted get a moment to end. Each answer wakes this thread.
    const Deadline until = Clock::now() + 2s;
    while (open_.size() > waiting_.size() && Clock::now() < until) {
      collect(std::chrono::ceil<Duration>(until - Clock::now()));
    }
  }

 private:
  // Enough for full batches, and far less than the pool's queue, which HTTP needs too.
  static constexpr Weight window{.rows = 4000, .bytes = 8U << 20};
  static constexpr Duration round = 250ms;
  // A pause drops the messages that have been fetched, so it is for outages and not for a busy moment.
  static constexpr Duration pause_after = 1s;

  bool is_full() const { return weight_.exceeds(window); }

  // Orders that need a claim gather while more arrive, so that they share its transaction.
  void receive() {
    consumer_.resume();
    const bool got_one = poll(open_.empty() ? 100ms : 2ms);
    polled_ = Clock::now();
    if (!is_backing_off_ && (!got_one || is_full() || waiting_.size() >= sql::longest_list)) submit_waiting();
    collect(0ms);
  }

  // A consumer that does not poll is put out of its group.
  void wait_for_room() {
    collect(100ms);
    if (!is_full() || Clock::now() - polled_ < pause_after) return;
    consumer_.pause();
    poll(0ms);
  }

  bool poll(Duration time) {
    const Record record = consumer_.poll(time);
    if (!record) return false;
    const auto find_pool = [this](const std::string& name) { return pool_.pools().line_rules(name); };
    admit(Inbound(pool_.binding().name, config_, find_pool, to_received(config_.topic, *record)));
    return true;
  }

  // While earlier orders wait, a new one queues behind them. A release must not overtake its order, so the
  // messages of one id then go one at a time.
  void admit(Inbound order) {
    const Position position = order.position();
    if (next_.insert_or_assign(position.partition, position.offset + 1).second) {
      log::info("{}: reads partition {} of the topic {} from offset {}", source_, position.partition,
                position.topic, position.offset);
    }
    ++pool_.intake_orders;
    weight_ = weight_ + order.weight();
    const bool can_go = waiting_.empty() && !order.needs_claim();
    const bool must_follow = !config_.release.empty() && by_id_.contains(order.id());
    if (!config_.release.empty()) by_id_[order.id()].insert(count_ + 1);
    open_.emplace_hint(open_.end(), ++count_, std::move(order));
    if (must_follow) return;
    if (can_go) return submit(count_);
    waiting_.insert(count_);
  }

  void submit_waiting() {
    while (!waiting_.empty()) {
      const std::uint64_t number = *waiting_.begin();
      if (open_.at(number).needs_claim()) {
        if (const Result<void> claimed = claim_ids(); !claimed) return back_off(number, claimed.error());
      }
      waiting_.erase(number);
      submit(number);
    }
  }

  // For the first of the waiting orders that need it.
  Result<void> claim_ids() {
    IntakeStore::Claims claims;
    std::vector<std::pair<std::string, Inbound*>> claimants;
    for (auto number = waiting_.begin(); number != waiting_.end() && claims.size() < sql::longest_list;
         ++number) {
      Inbound& order = open_.at(*number);
      if (!order.needs_claim()) continue;
      const std::string& id = claimants.emplace_back(position_id(order.position()), &order).first;
      claims.try_emplace(id, IntakeStore::Claim{order.position().partition, order.fingerprint()});
    }
    const auto owners = in_database([&](sql::Connection& connection) {
      return Result<IntakeStore::Owners>(store_.claim(connection, claims));
    });
    if (!owners) return owners.error();
    crash_point("intake.after_claim");
    for (const auto& [id, order] : claimants) {
      const auto owner = owners->find(id);
      order->set_owner(owner == owners->end() ? std::nullopt : std::optional(owner->second));
    }
    return done;
  }

  void submit(std::uint64_t number) {
    pool_.submit(open_.at(number).request())
        .then([answer_queue = answer_queue_, number](const Result<Reservation>& result) {
          answer_queue->put({number, result ? std::nullopt : std::optional(result.error())});
        });
  }

  void collect(Duration wait) {
    for (const auto& [number, error] : answer_queue_->take(wait)) {
      const auto order = open_.find(number);
      if (order == open_.end()) continue;  // its partition has gone to another instance
      if (!error) {
        forget(order);
      } else if (order->second.advance(*error)) {
        crash_point("intake.before_refusal");
        submit(number);
      } else {
        back_off(number, *error);
      }
    }
  }

  void back_off(std::uint64_t number, const Error& error) {
    is_backing_off_ = true;
    waiting_.insert(number);
    failed_.insert(number);
    failure_ = Error(Code::unavailable, "orders wait: " + error.detail);
  }

  void run_round() {
    HOTROW_ASSERT(waiting_.size() <= open_.size() && failed_.size() <= open_.size());
    is_backing_off_ = false;
    submit_waiting();
    context_.background.report({source_, "intake"}, failed_.empty() ? Result<void>(done) : failure_);
    watch_first_messages();
    store_offsets();
    context_.background.report(consumer_task(pool_), consumer_.health());
    next_round_ = Clock::now() + round;
  }

  // A message that could not be checked is read again in a few seconds.
  void watch_first_messages() {
    for (const auto& [partition, first] : first_messages_.poll(consumer_.partitions())) {
      if (const auto known = checked_.find(partition); known != checked_.end() && known->second == first)
        continue;
      const Result<void> outcome = check_first_message(partition, first);
      context_.background.report({source_, "intake topic check"}, outcome);
      if (!outcome) return;
      checked_[partition] = first;
    }
  }

  // Our offset, and the one that the group has committed, may be those of a topic that has been deleted. The
  // new first message is saved only after the rewind, so that a crash between the two repeats it.
  Result<void> check_first_message(std::int32_t partition, const FirstMessage& first) {
    const auto before = in_database([&](sql::Connection& connection) {
      return Result<std::optional<FirstMessage>>(store_.first_message(connection, partition));
    });
    if (!before) return before.error();
    if (*before == first) return done;
    const bool recreated = before->has_value() && is_recreated(**before, first);
    if (recreated) {
      log::warn("{}: the topic {} has been created again, so partition {} is read from its start", source_,
                config_.topic, partition);
      next_[partition] = first.offset;
      consumer_.commit(partition, first.offset);
      is_rewound_ = true;
    }
    return in_database([&](sql::Connection& connection) {
      store_.save_first_message(connection, partition, first, recreated);
      return done;
    });
  }

  template <class Work>
  std::invoke_result_t<Work, sql::Connection&> in_database(const Work& work) {
    return context_.database->run(context_.deadline(), work).get();
  }

  // No offset passes an order whose decision is not committed.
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
    checked_.erase(partition);
    if (!next_.contains(partition)) return;
    store_offsets();
    next_.erase(partition);
    for (auto order = open_.begin(); order != open_.end();) {
      const auto current = order++;
      if (current->second.position().partition == partition) forget(current);
    }
  }

  void forget(std::map<std::uint64_t, Inbound>::iterator order) {
    weight_ = weight_ - order->second.weight();
    waiting_.erase(order->first);
    failed_.erase(order->first);
    if (const auto same = by_id_.find(order->second.id()); same != by_id_.end()) {
      const bool was_first = *same->second.begin() == order->first;
      same->second.erase(order->first);
      if (same->second.empty()) {
        by_id_.erase(same);
      } else if (was_first) {
        waiting_.insert(*same->second.begin());
      }
    }
    open_.erase(order);
  }

  const Context context_;
  stock::Service& pool_;
  const IntakeStore& store_;
  const IntakeConfig config_;
  const std::string source_;
  const std::shared_ptr<AnswerQueue> answer_queue_ = std::make_shared<AnswerQueue>();

  std::uint64_t count_ = 0;
  std::map<std::uint64_t, Inbound> open_;                 // orders without a decision, numbered as they came
  std::set<std::uint64_t> waiting_;                       // those of them that are still to be submitted
  std::set<std::uint64_t> failed_;                        // those of them that have met an error
  std::map<std::string, std::set<std::uint64_t>> by_id_;  // all of them, if messages may be releases
  Error failure_{Code::unavailable, {}};                  // the latest of those errors
  bool is_backing_off_ = false;                           // until the next round
  Weight weight_;                                         // of open_
  Consumer::Offsets next_;                                // past the last message read
  Clock::time_point polled_;
  Clock::time_point next_round_;

  std::map<std::int32_t, FirstMessage> checked_;
  bool is_rewound_ = false;
  FirstMessages first_messages_;
  Consumer consumer_;  // last, since its destructor calls give_up()
};

Call<void> forget_claims(Context context, const IntakeStore& store, Duration retain, std::stop_token stop) {
  const auto forget = [&](sql::Connection& connection) {
    return Result<bool>(store.forget(connection, retain));
  };
  for (bool more = retain != forever; more && !stop.stop_requested();) {
    more = (co_await context.database->run(context.deadline(), forget)).value();
  }
  co_return done;
}

}  // namespace

std::jthread start_intake(Context context, const KafkaConfig& kafka, stock::Service& pool) {
  return std::jthread([context, &kafka, &pool](const std::stop_token& stop) {
    const stock::Binding& binding = pool.binding();
    const IntakeStore store(context.database->dialect(), binding.name, binding.config.intake->topic);
    const Duration retain = binding.config.retain;
    Ticker cleanup(context.loop, std::clamp<Duration>(retain / 2, 500ms, 1min),
                   context.background.reported({binding.source, "intake retention"},
                                               [&] { return forget_claims(context, store, retain, stop); }));
    retry_forever(stop, context.background, consumer_task(pool),
                  [&] { Intake(context, kafka, pool, store).run(stop); });
    std::ignore = cleanup.close().get();
  });
}

}  // namespace hotrow::kafka
