#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/loop.hpp"
#include "sql/admission.hpp"
#include "sql/connection_pool.hpp"

namespace hotrow::sql {

// Runs tasks on threads, each with a connection of the pool, when Admission lets them start, and ends them at
// their deadlines. It has at most one thread for each connection. Any thread may call it.
class Executor {
 public:
  using Work = std::function<void(Connection&)>;
  // Called once, on the loop: with no error if the work has run and has not thrown.
  using OnEnd = std::function<void(std::optional<Error>)>;

  Executor(Loop& loop, Address address, std::size_t max_connections, std::unique_ptr<Connection> first);

  // These three are as Database's run(), discard() and close().
  void submit(Deadline deadline, const Workload& workload, Work work, OnEnd on_end);
  void discard(const Connection& connection);
  Call<void> close();

 private:
  struct Task {
    // What the deadline does to a task depends on its state.
    enum class State {
      waiting,     // in Admission's queue, which it then leaves
      connecting,  // started; it is then answered, and its work does not run
      working,     // its connection is then cut, unless it is long work
      ending,      // its outcome is known
    };

    Workload workload() const { return {kind, source}; }

    Admission::TaskId id = 0;
    WorkKind kind;
    std::string source;
    Deadline deadline;
    Work work;
    OnEnd on_end;  // empty once the task has been answered
    State state = State::waiting;
    ConnectionPool::Checkout checkout;
    bool discards_connection = false;
  };

  // These take mutex_ themselves.
  void serve(const std::stop_token& stop);
  std::optional<Error> perform(Task& task);
  bool begin_work(Task& task);
  Call<void> enforce_deadlines();
  bool refuse_new_tasks();

  // These need mutex_.
  std::optional<Error> refusal(Deadline deadline, const Workload& workload);
  std::size_t start_tasks();
  bool ensure_free_thread();
  void end(Task& task, std::optional<Error> error, bool was_refused);
  void answer(Task& task, std::optional<Error> error);
  void erase(const Task& task);

  void wake_threads(std::size_t count);

  Loop& loop_;
  Signal drained_;  // for the loop only

  std::mutex mutex_;
  Admission admission_;
  ConnectionPool pool_;
  std::map<Admission::TaskId, Task> tasks_;
  std::deque<Task*> started_;  // those that no thread has taken yet
  Admission::TaskId last_id_ = 0;
  std::size_t running_ = 0;  // the tasks that are past waiting, for each of which there is a thread
  bool is_closed_ = false;
  std::condition_variable_any has_started_;

  Ticker deadline_timer_;
  std::vector<std::jthread> threads_;  // last, so that they end first
};

}  // namespace hotrow::sql
