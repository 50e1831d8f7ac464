#pragma once

#include <atomic>
#include <deque>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/context.hpp"
#include "base/scope.hpp"
#include "event/store.hpp"
#include "sql/admission.hpp"

namespace hotrow::event {

// A source's events at work: reads, waiting for the next, and retention.
//
// Any instance may commit an event, and only the database knows. So while somebody waits, and only then, one
// query watches the source's last id for all of them.
class Feed {
 public:
  Feed(Context context, std::string source, Duration retain);

  const std::string& source() const { return store_.source(); }

  // All from any thread. read() validates the query and can be cancelled. It ends within its wait and one
  // deadline, and is `gone` if the events after its cursor are no longer kept.
  Call<Events> read(EventQuery query);
  // The same for the relay, with no limits. `stop` cancels it.
  Call<Events> follow(EventQuery query, std::stop_token stop);
  // For each topic, the events that are not yet relayed.
  Call<std::vector<Backlog>> backlog();
  // Ends every wait with no events, so that a reload fails no reader, and ends once the reads under way have.
  Call<void> close();

 private:
  struct Page {
    std::int64_t last_id = 0;  // of the source, before the events were read
    Events events;
  };
  struct Waiter {
    std::int64_t after = 0;
    Deadline until;
    std::stop_token stop;
    Promise<void> promise;
  };

  Call<Events> read_or_wait(EventQuery query, std::stop_token stop);
  Call<Page> load(EventQuery query);
  Call<void> wait(std::int64_t after, Deadline until, std::stop_token stop);
  Call<void> watch();
  Call<void> poll();
  void report_watch(const Result<std::int64_t>& last_id);
  // Ends the waits that are over. `polled` is the source's last id, if a poll has just ended.
  void wake(const std::optional<Result<std::int64_t>>& polled);
  Call<void> delete_expired();
  sql::Workload workload() const { return {sql::WorkKind::read, workload_source_}; }

  const Context context_;
  const EventStore store_;
  // Not the source itself, so that events can be read while the user's table is blocked.
  const std::string workload_source_;
  const Duration retain_;
  Scope scope_;  // the readers, the watch and its poll
  std::vector<Waiter> waiters_;
  std::atomic<std::size_t> callers_ = 0;  // of read(); the relay follows however many there are
  std::size_t loads_ = 0;                 // under way, or waiting in waiting_loads_
  std::deque<Promise<void>> waiting_loads_;
  bool is_watching_ = false;
  bool is_polling_ = false;
  bool has_watch_failed_ = false;
  Ticker retention_timer_;
};

}  // namespace hotrow::event
