#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <type_traits>

#include "base/loop.hpp"
#include "hotrow/config.hpp"
#include "sql/connection.hpp"
#include "sql/values.hpp"

namespace hotrow::sql {

// Each kind of work has its share of the connections.
enum class WorkKind {
  read,       // a caller's read, or a short step of background work
  batch,      // requests that have been accepted, which are never refused as `overloaded`
  row_wait,   // a wait for locked rows, which starts at once or is refused as `overloaded`
  long_work,  // the user's own code or SQL
};

struct Workload {
  WorkKind kind = WorkKind::read;
  std::string_view source;  // such as "stock/products"; no one source gets a kind's whole share
};

// The drivers block, so SQL runs on a bounded pool of threads, each with a connection while it works.
class Database {
 public:
  // Blocks until the database answers. A relative path starts at `folder`. Throws BadSetting and Failure.
  Database(Loop& loop, const DatabaseConfig& config, const std::filesystem::path& folder);
  ~Database();

  // Runs `work(Connection&)`, which returns a Result, on one of the threads, and settles on the loop.
  // What it throws becomes the Error, a transaction that it leaves open is rolled back, and at the deadline
  // its connection is cut.
  template <class Work>
  auto run(Deadline deadline, Work work, const Workload& workload = {}) {
    using Outcome = std::invoke_result_t<Work, Connection&>;
    const Promise<typename Outcome::value_type> promise;
    const auto outcome = std::make_shared<std::optional<Outcome>>();
    enqueue(
        deadline, workload,
        [outcome, work = std::move(work)](Connection& connection) { outcome->emplace(work(connection)); },
        [outcome, promise](std::optional<Error> error) {
          promise.settle(error ? Outcome(std::move(*error)) : std::move(**outcome));
        });
    return promise.call();
  }

  // A connection outside the pool, for work that takes long. It blocks, and throws Failure.
  std::unique_ptr<Connection> connect() const;

  // Whether enough threads and connections are free that one may spend its time waiting for a lock.
  bool has_spare() const;
  // Whether the server has lately refused one more.
  bool is_short_of_connections() const;

  const Dialect& dialect() const;
  const Codec& codec() const;

  // Refuses new work, and ends once what was accepted has. It must have ended before the destructor runs.
  Call<void> close();

 private:
  void enqueue(Deadline deadline, const Workload& workload, std::function<void(Connection&)> work,
               std::function<void(std::optional<Error>)> finish);

  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hotrow::sql
