// Who gets a connection next, and who is refused. It has no clock, no thread and no connection of its own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "hotrow/result.hpp"

namespace hotrow::sql {

// Each kind of work has its share of the connections.
enum class WorkKind {
  read,       // a caller's read, or a short step of background work
  batch,      // requests that have been accepted, which are never refused as `overloaded`
  row_wait,   // a wait for locked rows, which starts at once or is refused as `overloaded`
  long_work,  // the user's own code or SQL, whose deadline bounds only its wait for a connection
  probe,      // the readiness probe, which goes first and is never refused as `overloaded`
};

// What a task is counted as when connections are shared out.
struct Workload {
  WorkKind kind = WorkKind::read;
  // No one source gets a kind's whole share. It is a name such as "stock/products", but for a caller's read
  // it is the user's table, which may block the readers of several pools at once.
  std::string_view source;
};

// How freely the server gives connections.
enum class Availability {
  normal,
  scarce,     // it has refused one lately, so none may be spent on a row wait
  exhausted,  // also, all that it has given are busy, and it is too soon to ask for another
};

// The most tasks of a kind that run at once. The shares overlap, so they add up to more than the whole.
std::size_t share_of(WorkKind kind, std::size_t max_connections);

// The queues of tasks that want a connection, one for each kind and source. Three rules decide who starts:
//
//   1. A kind stays within its share, and leaves one connection for each other kind that has none. Row waits
//      are the exception: none is left for them.
//   2. A source starts a task only while it runs fewer than its kind could still start. So a source that is
//      stuck has half of the share, a second one a quarter, and the rest is there for the others.
//   3. The probe goes first. The other queues take turns, and each is served in order of arrival.
class Admission {
 public:
  // Rises with the order of arrival.
  using TaskId = std::uint64_t;

  // Of one kind. As in rule 2, one source gets half.
  static constexpr std::size_t max_waiting = 20'000;

  explicit Admission(std::size_t max_connections) : max_connections_(max_connections) {}

  // The `overloaded` with which a new task must be refused, if it must.
  std::optional<Error> refusal(const Workload& workload, Availability availability) const;
  // The waiting task that should start now, if any may.
  std::optional<TaskId> next(Availability availability) const;

  // A task waits from add() until remove() or start(), and runs from start() until finish(). One that is
  // added again gets its old place in its queue.
  void add(TaskId task, const Workload& workload);
  void remove(TaskId task, const Workload& workload);
  void start(TaskId task, const Workload& workload);
  void finish(const Workload& workload);

 private:
  struct Queue {
    std::set<TaskId> waiting;
    std::size_t running = 0;
    std::uint64_t turn = 0;  // the lowest goes next
  };
  struct Totals {
    std::size_t waiting = 0;
    std::size_t running = 0;
  };
  using Queues = std::map<std::pair<WorkKind, std::string>, Queue>;

  static constexpr std::array kinds{WorkKind::read, WorkKind::batch, WorkKind::row_wait, WorkKind::long_work,
                                    WorkKind::probe};

  // How many more tasks of this kind rule 1 lets start.
  std::size_t room_for(WorkKind kind) const;
  Queues::iterator queue_of(const Workload& workload);
  void erase_if_unused(Queues::iterator queue);
  Totals& totals(WorkKind kind) { return totals_.at(static_cast<std::size_t>(kind)); }
  const Totals& totals(WorkKind kind) const { return totals_.at(static_cast<std::size_t>(kind)); }

  const std::size_t max_connections_;
  Queues queues_;  // only those with a task that waits or runs
  std::array<Totals, kinds.size()> totals_;
  std::uint64_t last_turn_ = 0;
};

}  // namespace hotrow::sql
