#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/context.hpp"
#include "search/backlog.hpp"
#include "search/index.hpp"

namespace hotrow::search {

// Works off a counter's backlog, a batch at a time, with no SQL lock while it waits for the index.
//
// It finds the documents' revisions, only then reads the column, and writes on condition that the revision is
// the same. So a write that succeeds is at least as new as the one before it, however late or often it is
// sent and by whichever instance.
class Copier {
 public:
  // Gives the column for the keys that have a row. It blocks.
  using ReadCounts = std::function<Counts(sql::Connection&, std::span<const RowKey>)>;

  Copier(Context context, std::string counter, const CounterConfig::Search& config, ReadCounts read_counts);

  // Copies for a last, brief time. What is left waits in the backlog for any instance.
  Call<void> close();

 private:
  Call<void> tick();
  Call<void> drain();
  Call<void> copy(Stamps taken);
  Call<RowResults> send(std::vector<RowKey> keys);
  void report(const RowResults& results);
  void report_task(std::string task, const Result<void>& outcome) const;
  Deadline step_deadline() const { return std::min(context_.deadline(), closing_); }

  const Context context_;
  const std::string counter_;
  const ReadCounts read_counts_;
  const Backlog backlog_;
  Index index_;

  Deadline closing_ = Deadline::max();
  Duration backoff_{};  // after the last failure; zero while all is well
  Deadline retry_at_;
  Deadline rejecting_until_;  // a rejected count that is not heard of again by then has got through
  Ticker timer_;
};

}  // namespace hotrow::search
