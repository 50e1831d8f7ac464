#include "tests/simulation/world.hpp"

#include <algorithm>

namespace hotrow::simulation {
namespace {

using namespace std::chrono_literals;
using Cause = commit::Failed::Cause;

constexpr auto source_lock_wait = 1s;
constexpr auto for_ever = 1h;

// There are fewer than ten rows.
RowKey key_of(std::size_t row) { return std::to_string(row); }
std::size_t row_of(const RowKey& key) { return key.front() - '0'; }

}  // namespace

World::World(std::uint64_t seed)
    : random_(seed),
      scenario_(random_),
      locks_(timeline_, scenario_.rows + 1),
      stock_(scenario_.rows, scenario_.stock),
      yet_to_break_constraint_(scenario_.orders_that_break_constraint),
      yet_to_meet_lock_(scenario_.orders_that_meet_lock),
      checker_(scenario_) {}

void World::run() {
  const auto mode = scenario_.writers_share ? RowLocks::Mode::shared : RowLocks::Mode::exclusive;
  for (int writer = 0; writer < scenario_.short_writers; ++writer)
    keep_locking(writer % scenario_.rows, mode, 50ms);
  if (scenario_.has_other_instance) keep_locking(source_row(), RowLocks::Mode::exclusive, 2ms);
  for (std::size_t row = scenario_.first_long_locked_row(); row < scenario_.rows; ++row) {
    timeline_.after(random_.time_up_to(arrivals_last / 2), [this, row] {
      locks_.lock(row, ++last_writer_, RowLocks::Mode::exclusive, for_ever, [](bool) {});
    });
  }
  arrive();
  timeline_.run();
  if (!scheduler_.is_idle()) throw Violation("the scheduler waits for something that will never happen");
  checker_.finish(orders_, stock_);
}

// The callers and the other writers.

void World::arrive() {
  commit::Arrived arrived;
  for (int count = random_.between(1, scenario_.max_burst); count > 0; --count) {
    arrived.requests.push_back(orders_.emplace_back(new_order()).arrival);
    callers_.emplace_back(*this, arrived.requests.back());
  }
  step(std::move(arrived));
  if (timeline_.now() < start_ + arrivals_last)
    timeline_.after(random_.time_up_to(40ms), [this] { arrive(); });
}

Order World::new_order() {
  Order order{.arrival = {.id = orders_.size()}, .arrived = timeline_.now()};
  for (int lines = random_.between(1, scenario_.max_lines); lines > 0; --lines)
    order.rows.push_back(random_.between(0, static_cast<int>(scenario_.rows) - 1));
  std::ranges::sort(order.rows);
  order.rows.erase(std::ranges::unique(order.rows).begin(), order.rows.end());

  commit::Arrival& arrival = order.arrival;
  arrival.weight.rows = random_.one_in(scenario_.large_one_in) ? 500 : order.rows.size();
  arrival.lane = random_.one_in(scenario_.background_one_in) ? commit::Lane::background
                                                             : commit::lane_for(arrival.weight);
  arrival.deadline = order.arrived + (random_.one_in(scenario_.short_deadline_one_in) ? random_.time_up_to(2s)
                                                                                      : usual_deadline);

  if (yet_to_break_constraint_ > 0 && random_.one_in(20)) {
    --yet_to_break_constraint_;
    order.kind = Order::Kind::breaks_constraint;
  } else if (yet_to_meet_lock_ > 0 && random_.one_in(20)) {
    order.kind = Order::Kind::meets_lock;
    --yet_to_meet_lock_;
  }
  return order;
}

void World::keep_locking(std::size_t row, RowLocks::Mode mode, Clock::duration longest) {
  const RowLocks::Owner writer = ++last_writer_;
  locks_.lock(row, writer, mode, 50s, [=, this](bool) {
    timeline_.after(random_.time_up_to(longest), [=, this] {
      locks_.unlock_all(writer);
      if (is_busy())
        timeline_.after(random_.time_up_to(2ms), [=, this] { keep_locking(row, mode, longest); });
    });
  });
}

// The driver.

void World::step(commit::Event event) {
  for (const commit::Action& action : scheduler_.step(std::move(event), timeline_.now()))
    std::visit([this](const auto& which) { perform(which); }, action);
  const Deadline next = scheduler_.next_timer();
  if (next <= timeline_.now())
    throw Violation("the scheduler asks for a step at once, so the loop would spin");
  if (next >= timer_) return;
  timer_ = next;
  timeline_.at(next, [this, next] {
    if (timer_ != next) return;
    timer_ = Deadline::max();
    step(commit::TimePassed());
  });
}

void World::perform(const commit::RunBatch& action) {
  const auto batch = std::make_shared<Batch>(Batch{action});
  batch->outcome.transaction = action.transaction;
  if (action.requests.empty())
    return timeline_.after(round_trip(), [this, batch] { end(batch->transaction, batch->outcome); });
  if (random_.one_in(scenario_.loss_one_in)) {
    const bool is_silent = random_.one_in(10);
    return fail(batch, is_silent ? action.batch_deadline - timeline_.now() : round_trip(), Cause::lost,
                Code::unavailable);
  }
  locks_.lock(source_row(), action.transaction, RowLocks::Mode::exclusive, source_lock_wait,
              [this, batch, asked = timeline_.now()](bool is_granted) {
                if (!is_granted) return fail(batch, {}, Cause::read_conflict, Code::unavailable);
                batch->outcome.source_wait = timeline_.now() - asked;
                decide(*batch);
                timeline_.after(round_trip(), [this, batch] { write(batch); });
              });
}

void World::perform(const commit::WaitForRows& action) {
  if (random_.one_in(scenario_.loss_one_in)) {
    return timeline_.after({}, [this, id = action.transaction] {
      end(id, commit::WaitFailed{.transaction = id, .had_connection = false});
    });
  }
  timeline_.after(round_trip(),
                  [this, wait = std::make_shared<commit::WaitForRows>(action)] { lock_next(wait, 0); });
}

void World::perform(const commit::Deliver& action) {
  for (const commit::RequestId id : action.requests) callers_.at(id).deliver();
}

void World::perform(const commit::Refuse& action) { callers_.at(action.request).refuse(action.error); }

// The database.

void World::lock_next(const std::shared_ptr<commit::WaitForRows>& wait, std::size_t index) {
  const commit::TransactionId id = wait->transaction;
  if (index == wait->rows.size()) return step(commit::RowsLocked{id});
  if (timeline_.now() >= wait->until) return end(id, commit::WaitFailed{id});
  const auto time_left = std::chrono::ceil<std::chrono::seconds>(wait->until - timeline_.now());
  locks_.lock(row_of(wait->rows[index].key), id, RowLocks::Mode::exclusive,
              std::min(index == 0 ? wait->first_limit : wait->later_limit, time_left),
              [=, this](bool is_granted) {
                if (!is_granted) return end(id, commit::WaitFailed{id, wait->rows[index]});
                if (index == 0)
                  wait->until = std::min(wait->until, timeline_.now() + commit::longest_partial_lock);
                timeline_.after(round_trip(), [=, this] { lock_next(wait, index + 1); });
              });
}

void World::decide(Batch& batch) {
  batch.taken.assign(scenario_.rows, 0);
  for (const commit::RequestId id : batch.requests) {
    const Order& order = orders_.at(id);
    Caller& caller = callers_.at(id);
    commit::Postponed postponed;
    for (const std::size_t row : order.rows) {
      if (!locks_.try_lock(row, batch.transaction)) postponed.locked.push_back({"t", key_of(row)});
    }
    if (!caller.claim()) continue;
    // Now and then a request must wait for the next batch, as when it must see another one's write.
    if (!postponed.locked.empty() || random_.one_in(500)) {
      for (const std::size_t row : order.rows) postponed.needed.push_back({"t", key_of(row)});
      caller.unclaim();
      batch.outcome.postponed.emplace_back(id, std::move(postponed));
      continue;
    }
    const bool is_sold =
        std::ranges::all_of(order.rows, [&](std::size_t row) { return stock_[row] > batch.taken[row]; });
    for (const std::size_t row : order.rows) batch.taken[row] += is_sold ? 1 : 0;
    caller.answer = is_sold ? Code::none : Code::sold_out;
    batch.decided.push_back(id);
  }
}

void World::write(const BatchPointer& batch) {
  Clock::duration time = round_trip();
  for (const commit::RequestId id : batch->decided) {
    const Order& order = orders_[id];
    time += 10us * order.arrival.weight.rows;
    if (order.kind == Order::Kind::breaks_constraint)
      return fail(batch, time, Cause::bad_request, Code::rejected);
    if (order.kind == Order::Kind::meets_lock)
      return fail(batch, scenario_.is_mysql ? 1s : time + 10ms, Cause::write_conflict, Code::unavailable);
  }
  const bool is_in_doubt =
      timeline_.now() + time > batch->batch_deadline || random_.one_in(scenario_.loss_one_in);
  if (!is_in_doubt || random_.one_in(2)) apply(*batch);
  if (is_in_doubt) return fail(batch, time, Cause::fatal, Code::outcome_unknown);
  timeline_.after(time, [this, batch] { end(batch->transaction, std::move(batch->outcome)); });
}

void World::apply(const Batch& batch) {
  for (std::size_t row = 0; row < scenario_.rows; ++row) stock_[row] -= batch.taken[row];
  for (const commit::RequestId id : batch.decided) checker_.committed(orders_[id]);
}

void World::fail(const BatchPointer& batch, Clock::duration after, Cause cause, Code code) {
  timeline_.after(after, [=, this] {
    for (const commit::RequestId id : batch->decided) {
      if (code != Code::outcome_unknown) callers_[id].unclaim();
    }
    const bool has_waited = cause == Cause::write_conflict && scenario_.is_mysql;
    end(batch->transaction,
        commit::Failed{batch->transaction, cause, Error(code, {}), has_waited ? after : Clock::duration()});
  });
}

void World::end(commit::TransactionId transaction, commit::Event event) {
  locks_.unlock_all(transaction);
  step(std::move(event));
}

Clock::duration World::round_trip() { return 100us + random_.time_up_to(400us); }

}  // namespace hotrow::simulation
