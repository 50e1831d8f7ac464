#include "sql/database.hpp"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <system_error>
#include <thread>

#include "base/log.hpp"
#include "sql/zone.hpp"

namespace hotrow::sql {
namespace {

enum class Turn { in_line, first };

constexpr std::size_t most_threads = 16;
constexpr std::ptrdiff_t most_overtaking = 12;  // so that many busy pools leave threads for the rest
constexpr std::size_t most_waiting = 10'000;
constexpr auto longest_idle = Timeouts().idle - std::chrono::seconds(1);  // before MySQL closes it on us
// Once the server has refused one more connection: until we ask again, and until one may wait for a lock
// again.
constexpr std::chrono::seconds refusal_pause(1);
constexpr std::chrono::seconds refusal_memory(60);

Error too_late() { return {Code::unavailable, "the database did not answer in time"}; }

}  // namespace

class Database::Impl {
 public:
  struct Task {
    // Without a deadline it could be for ever.
    bool may_wait() const { return finish && deadline != Deadline::max(); }

    Deadline deadline;
    Turn turn;
    std::function<void(Connection&)> work;
    std::function<void(std::optional<Error>)> finish;  // empty once it has been called
    Connection* connection = nullptr;                  // while the work runs
    bool took_idle = false;
  };

  Impl(Loop& loop, Address target, const std::string& zone, std::unique_ptr<Connection> first)
      : address(std::move(target)),
        dialect(address.dialect()),
        codec(read_codec(*first, address, zone)),
        loop_(loop),
        idle_(only_idle(std::move(first))),
        reaper_(loop, std::chrono::milliseconds(50), [this] { return reap(); }) {}

  void enqueue(Task task) {
    std::unique_lock lock(mutex_);
    if (closed_) return finish(task, Error(Code::unavailable, "hotrow is shutting down"));
    if (task.deadline <= Clock::now()) return finish(task, too_late());
    if (task.turn == Turn::in_line && waiting_.size() >= most_waiting)
      return finish(task, Error(Code::overloaded, "too many queries are waiting"));
    if (waiting_.size() + running_.size() >= threads_.size()) try_to_add_thread();
    if (threads_.empty()) return finish(task, Error(Code::unavailable, "the system allows no more threads"));
    const auto place = task.turn == Turn::first ? head_of_line() : waiting_.end();
    waiting_.insert(place, std::move(task));
    lock.unlock();
    wake_.notify_one();
  }

  bool has_spare() const {
    const std::lock_guard lock(mutex_);
    return waiting_.size() + running_.size() < most_threads / 2 && !was_refused_within(refusal_memory);
  }

  bool is_short_of_connections() const {
    const std::lock_guard lock(mutex_);
    return was_refused_within(refusal_memory);
  }

  Call<void> close() {
    co_await loop_.enter();
    while (close_and_see_if_busy()) co_await loop_.sleep(std::chrono::milliseconds(5));
    co_return co_await reaper_.close();
  }

  const Address address;
  const Dialect dialect;
  const Codec codec;

 private:
  struct Idle {
    std::unique_ptr<Connection> connection;
    Clock::time_point since;
  };

  static std::list<Idle> only_idle(std::unique_ptr<Connection> connection) {
    std::list<Idle> idle;
    idle.push_back({std::move(connection), Clock::now()});
    return idle;
  }

  void try_to_add_thread() try {
    if (threads_.size() < most_threads)
      threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  } catch (const std::system_error&) {
    return;  // those that we have take the work in turn
  }

  bool was_refused_within(Clock::duration time) const {
    return refused_at_ && Clock::now() - *refused_at_ < time;
  }

  bool has_connections() const {
    return !idle_.empty() ||
           std::ranges::any_of(running_, [](const Task& task) { return task.took_idle || task.connection; });
  }

  bool can_start() const {
    const auto must_share = [&] {
      return idle_.empty() && was_refused_within(refusal_pause) && has_connections();
    };
    return !waiting_.empty() && !must_share();
  }

  std::list<Task>::iterator head_of_line() { return std::ranges::find(waiting_, Turn::in_line, &Task::turn); }

  std::list<Task>::iterator next_task() {
    const auto in_line = head_of_line();
    const bool is_crowded = std::ranges::count(running_, Turn::first, &Task::turn) >= most_overtaking;
    // With few connections batches could have them all, so then they take turns with the rest.
    const bool must_yield = last_turn_ == Turn::first && was_refused_within(refusal_memory);
    const auto next = (is_crowded || must_yield) && in_line != waiting_.end() ? in_line : waiting_.begin();
    last_turn_ = next->turn;
    return next;
  }

  void serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (wake_.wait(lock, stop, [&] { return can_start(); })) {
      const auto task = next_task();
      running_.splice(running_.end(), waiting_, task);
      std::unique_ptr<Connection> connection;
      task->took_idle = !idle_.empty();
      if (task->took_idle) {
        connection = std::move(idle_.back().connection);
        idle_.pop_back();
      }
      lock.unlock();
      std::optional<Error> error = perform(*task, connection);
      const bool is_usable = connection && connection->is_usable();
      lock.lock();
      if (error && !connection && task->may_wait() && has_connections()) {
        put_back(task, *error);
        continue;
      }
      if (is_usable) idle_.push_back({std::move(connection), Clock::now()});
      finish(*task, std::move(error));
      running_.erase(task);
      if (!connection) continue;
      refused_at_.reset();  // it leaves room for another, or the refusal was an outage
      lock.unlock();
      connection.reset();  // a lost one has its locks until it is closed
      lock.lock();
    }
  }

  // A server at its limit of connections still serves those that we have, so the task waits for one of them.
  void put_back(std::list<Task>::iterator task, const Error& refusal) {
    if (!was_refused_within(refusal_memory))
      log::warn("the database refuses another connection, so queries share those it has given: {}",
                refusal.detail);
    refused_at_ = Clock::now();
    waiting_.splice(head_of_line(), running_, task);
  }

  std::optional<Error> perform(Task& task, std::unique_ptr<Connection>& connection) {
    std::optional<Error> error;
    try {
      if (!connection || !connection->is_usable()) connection = open_connection(address);
      connection->set_deadline(task.deadline);
      if (claim(task, *connection)) task.work(*connection);
    } catch (...) {
      error = current_error();
    }
    if (connection) connection->rollback();
    return error;
  }

  // False if the task's deadline passed while it waited for a connection.
  bool claim(Task& task, Connection& connection) {
    const std::lock_guard lock(mutex_);
    task.connection = &connection;
    return task.finish != nullptr;
  }

  void finish(Task& task, std::optional<Error> error) {
    if (!task.finish) return;
    loop_.post([finish = std::exchange(task.finish, nullptr), error = std::move(error)] { finish(error); });
  }

  Call<void> reap() {
    std::list<Idle> stale;  // closed after the lock is given up
    const std::lock_guard lock(mutex_);
    const auto now = Clock::now();
    for (auto* tasks : {&waiting_, &running_}) {
      for (Task& task : *tasks) {
        if (task.deadline > now) continue;
        task.connection ? task.connection->interrupt() : finish(task, too_late());
      }
    }
    std::erase_if(waiting_, [](const Task& task) { return !task.finish; });
    while (!idle_.empty() && now - idle_.front().since > longest_idle)
      stale.splice(stale.end(), idle_, idle_.begin());
    if (can_start()) wake_.notify_all();  // a refusal's pause may have ended
    return done;
  }

  bool close_and_see_if_busy() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    return !waiting_.empty() || !running_.empty();
  }

  Loop& loop_;
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::list<Task> waiting_;
  std::list<Task> running_;
  std::list<Idle> idle_;  // the most recently used last
  std::optional<Clock::time_point> refused_at_;
  Turn last_turn_ = Turn::in_line;
  bool closed_ = false;
  Ticker reaper_;
  std::vector<std::jthread> threads_;
};

Database::Database(Loop& loop, const DatabaseConfig& config, const std::filesystem::path& folder) {
  const Address address = address_of(config, folder);
  impl_ = std::make_unique<Impl>(loop, address, config.zone, reach(address));
}

Database::~Database() = default;

void Database::enqueue(Deadline deadline, const Workload& workload, std::function<void(Connection&)> work,
                       std::function<void(std::optional<Error>)> finish) {
  if (workload.kind == WorkKind::row_wait && !has_spare())
    return finish(Error(Code::overloaded, "no connection is free to wait for a row"));
  const Turn turn = workload.kind == WorkKind::read ? Turn::in_line : Turn::first;
  impl_->enqueue({.deadline = deadline, .turn = turn, .work = std::move(work), .finish = std::move(finish)});
}

std::unique_ptr<Connection> Database::connect() const { return open_connection(impl_->address); }

bool Database::has_spare() const { return impl_->has_spare(); }

bool Database::is_short_of_connections() const { return impl_->is_short_of_connections(); }

const Dialect& Database::dialect() const { return impl_->dialect; }

const Codec& Database::codec() const { return impl_->codec; }

Call<void> Database::close() { return impl_->close(); }

}  // namespace hotrow::sql
