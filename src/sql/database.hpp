#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "base/loop.hpp"
#include "hotrow/config.hpp"
#include "sql/admission.hpp"
#include "sql/connection.hpp"
#include "sql/values.hpp"

namespace hotrow::sql {

// The one way to the database. The drivers block, so work runs on the threads of an Executor, with the
// connections of a ConnectionPool, in the order that Admission decides. Any thread may call it.
class Database {
 public:
  // Blocks until the database answers. A relative path starts at `folder`. With `has_test_clock`, the
  // dialect's time can be moved on. Throws BadSetting and Failure.
  Database(Loop& loop, const DatabaseConfig& config, const std::filesystem::path& folder,
           bool has_test_clock = false);
  ~Database();

  // Runs `work(Connection&)`, which returns a Result, on one of the threads, and settles on the loop.
  // What it throws becomes the Error, a transaction that it leaves open is rolled back, and at the deadline
  // its connection is cut. Work that never starts is `overloaded` if Admission refuses it, and otherwise
  // `unavailable`. Long work must name its source.
  template <class Work>
  auto run(Deadline deadline, Work work, const Workload& workload = {}) {
    using Outcome = std::invoke_result_t<Work, Connection&>;
    const Promise<typename Outcome::value_type> promise;
    const auto outcome = std::make_shared<std::optional<Outcome>>();
    submit(
        deadline, workload,
        [outcome, work = std::move(work)](Connection& connection) { outcome->emplace(work(connection)); },
        [outcome, promise](std::optional<Error> error) {
          promise.settle(error ? Outcome(std::move(*error)) : std::move(**outcome));
        });
    return promise.call();
  }

  // For work that has left something in its session: the connection is closed once that work has ended.
  void discard(const Connection& connection);

  // For start-up and commands: a connection that `max_connections` does not count. It blocks, and throws
  // Failure.
  std::unique_ptr<Connection> connect() const;

  // Writes SQL for this database. It never changes, and lives as long as the Database.
  const Dialect& dialect() const;
  // Converts values for the user's columns, in the database's zone. It never changes either.
  const Codec& codec() const;

  // Refuses new work, and ends once what was accepted has. It must have ended before the destructor runs.
  Call<void> close();

 private:
  void submit(Deadline deadline, const Workload& workload, std::function<void(Connection&)> work,
              std::function<void(std::optional<Error>)> on_end);

  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Cuts the connection unless it is destroyed within `limit`: for a step that must end sooner than its task.
class QueryTimeout {
 public:
  QueryTimeout(Loop& loop, Connection& connection, Clock::duration limit)
      : on_late_(late_.get_token(), [&connection] { connection.interrupt(); }) {
    loop.sleep(limit, answered_.get_token()).then([late = late_](const Result<void>& slept) {
      if (slept) late.request_stop();
    });
  }
  ~QueryTimeout() { answered_.request_stop(); }

 private:
  std::stop_source answered_;
  std::stop_source late_;
  std::stop_callback<std::function<void()>> on_late_;
};

}  // namespace hotrow::sql
