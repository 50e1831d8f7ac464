#include "sql/executor.hpp"

#include <chrono>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/assert.hpp"

namespace hotrow::sql {
namespace {

constexpr std::chrono::milliseconds check_deadlines_every(50);

Error too_late() { return {Code::unavailable, "the database did not answer in time"}; }

Error no_connection_in_time() {
  return {Code::unavailable, "the deadline passed while the query waited for a connection to the database"};
}

}  // namespace

Executor::Executor(Loop& loop, Address address, std::size_t max_connections,
                   std::unique_ptr<Connection> first)
    : loop_(loop),
      admission_(max_connections),
      pool_(std::move(address), max_connections, std::move(first)),
      deadline_timer_(loop, check_deadlines_every, [this] { return enforce_deadlines(); }) {}

void Executor::submit(Deadline deadline, const Workload& workload, Work work, OnEnd on_end) {
  Task task{.kind = workload.kind,
            .source = std::string(workload.source),
            .deadline = deadline,
            .work = std::move(work),
            .on_end = std::move(on_end)};
  std::unique_lock lock(mutex_);
  if (auto error = refusal(deadline, workload)) return answer(task, std::move(error));
  task.id = ++last_id_;
  admission_.add(last_id_, workload);
  tasks_.emplace(last_id_, std::move(task));
  const std::size_t started = start_tasks();
  lock.unlock();
  wake_threads(started);
}

void Executor::discard(const Connection& connection) {
  const std::lock_guard lock(mutex_);
  for (auto& [id, task] : tasks_) {
    if (task.state == Task::State::working && task.checkout.connection.get() == &connection)
      task.discards_connection = true;
  }
}

Call<void> Executor::close() {
  co_await loop_.enter();
  const bool has_tasks = refuse_new_tasks();
  if (has_tasks) std::ignore = co_await drained_.wait();
  std::ignore = co_await deadline_timer_.close();
  const std::lock_guard lock(mutex_);
  pool_.close_idle();  // a client that has been replaced may live on for its locks
  co_return done;
}

// Returns whether any task has yet to end.
bool Executor::refuse_new_tasks() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  return !tasks_.empty();
}

std::optional<Error> Executor::refusal(Deadline deadline, const Workload& workload) {
  if (is_closed_) return Error(Code::unavailable, "hotrow is shutting down");
  if (deadline <= Clock::now()) return too_late();
  if (auto error = admission_.refusal(workload, pool_.availability())) return error;
  // Only a row wait needs a thread at once. Other tasks can take turns on the threads that there are.
  const bool is_row_wait = workload.kind == WorkKind::row_wait;
  if ((is_row_wait || threads_.empty()) && !ensure_free_thread())
    return Error(is_row_wait ? Code::overloaded : Code::unavailable, "the system allows no more threads");
  return std::nullopt;
}

// Returns how many it has started. The caller wakes as many threads.
std::size_t Executor::start_tasks() {
  std::size_t count = 0;
  while (const auto id = admission_.next(pool_.availability())) {
    if (!ensure_free_thread()) break;
    Task& task = tasks_.at(*id);
    HOTROW_ASSERT(task.state == Task::State::waiting);
    admission_.start(task.id, task.workload());
    task.checkout = pool_.check_out(task.workload());
    task.state = Task::State::connecting;
    started_.push_back(&task);
    ++running_;
    ++count;
  }
  return count;
}

bool Executor::ensure_free_thread() try {
  if (running_ == threads_.size())
    threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  return true;
} catch (const std::system_error&) {
  return false;
}

void Executor::wake_threads(std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) has_started_.notify_one();
}

void Executor::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_started_.wait(lock, stop, [this] { return !started_.empty(); })) {
    Task& task = *started_.front();
    started_.pop_front();
    lock.unlock();
    std::optional<Error> error = perform(task);
    std::unique_ptr<Connection>& connection = task.checkout.connection;
    const bool was_refused = !connection;
    const bool is_usable = connection && connection->is_usable();
    lock.lock();
    task.state = Task::State::ending;
    if (connection && (!is_usable || task.discards_connection)) {
      lock.unlock();
      connection.reset();  // a lost connection keeps its locks until it is closed
      lock.lock();
    }
    end(task, std::move(error), was_refused);
    if (const std::size_t started = start_tasks(); started > 1) wake_threads(started - 1);  // one is ours
  }
}

std::optional<Error> Executor::perform(Task& task) {
  std::optional<Error> error;
  try {
    pool_.connect(task.checkout);
    if (begin_work(task)) task.work(*task.checkout.connection);
  } catch (...) {
    error = current_error();
  }
  if (task.checkout.connection) task.checkout.connection->rollback();
  return error;
}

// False if the task's deadline passed while it was connecting.
bool Executor::begin_work(Task& task) {
  const std::lock_guard lock(mutex_);
  pool_.note_connected(task.checkout);
  task.state = Task::State::working;
  if (task.kind == WorkKind::long_work) task.deadline = Deadline::max();
  task.checkout.connection->set_deadline(task.deadline);
  return task.on_end != nullptr;
}

// A task that the server has refused a connection goes back to its queue, to wait for one that we have. Long
// work cannot use those, but can replace a spare one. A task with no deadline might wait for ever.
void Executor::end(Task& task, std::optional<Error> error, bool was_refused) {
  --running_;
  admission_.finish(task.workload());
  pool_.check_in(std::exchange(task.checkout, {}));
  const bool may_wait = task.on_end && (task.kind == WorkKind::long_work ? pool_.has_spare()
                                                                         : task.deadline != Deadline::max());
  if (was_refused && may_wait && pool_.note_refusal(*error)) {
    error = admission_.refusal(task.workload(), pool_.availability());
    if (task.kind != WorkKind::row_wait) {
      task.state = Task::State::waiting;
      return admission_.add(task.id, task.workload());
    }
    HOTROW_ASSERT(error.has_value());
  }
  answer(task, std::move(error));
  erase(task);
}

void Executor::answer(Task& task, std::optional<Error> error) {
  if (!task.on_end) return;
  loop_.post([on_end = std::exchange(task.on_end, nullptr), error = std::move(error)] { on_end(error); });
}

void Executor::erase(const Task& task) {
  HOTROW_ASSERT(!task.on_end);
  tasks_.erase(tasks_.find(task.id));
  if (is_closed_ && tasks_.empty()) loop_.post([this] { drained_.notify(); });
}

Call<void> Executor::enforce_deadlines() {
  std::vector<std::unique_ptr<Connection>> stale;  // closed after the lock is given up
  const std::lock_guard lock(mutex_);
  const auto now = Clock::now();
  for (auto next = tasks_.begin(); next != tasks_.end();) {
    Task& task = (next++)->second;
    if (task.deadline > now) continue;
    switch (task.state) {
      case Task::State::waiting:
        admission_.remove(task.id, task.workload());
        answer(task, no_connection_in_time());
        erase(task);
        break;
      case Task::State::connecting: answer(task, too_late()); break;
      case Task::State::working: task.checkout.connection->interrupt(); break;
      case Task::State::ending: break;
    }
  }
  stale = pool_.take_stale();
  wake_threads(start_tasks());  // the pause after a refusal may have ended
  return done;
}

}  // namespace hotrow::sql
