#pragma once

#include <memory>
#include <string>
#include <utility>

#include "base/loop.hpp"
#include "hotrow/trace.hpp"

namespace hotrow {

// What a request is waiting for, and since when. It adds each wait to the request's trace, if there is one.
// Once the request has been submitted, it belongs to the loop.
class Stopwatch {
 public:
  enum class Wait { queued, rows, database, none };

  // Ends the present wait at `now`, and begins the next.
  void begin(Wait next, Deadline now) {
    if (trace_ && wait_ != Wait::none)
      (wait_ == Wait::queued ? trace_->queued
       : wait_ == Wait::rows ? trace_->rows
                             : trace_->database) += now - since_;
    wait_ = next;
    since_ = now;
  }
  // `row` is in words.
  void begin_for_row(std::string row, Deadline now) {
    begin(Wait::rows, now);
    row_ = std::move(row);
    if (trace_) trace_->row = row_;
  }

  // The present wait began at this time.
  Deadline since() const { return since_; }
  Deadline started() const { return started_; }
  // The last row that it has had to wait for, or an empty string.
  const std::string& row() const { return row_; }

 private:
  std::shared_ptr<Trace> trace_ = Trace::current();
  Deadline started_ = Clock::now();
  Deadline since_ = started_;
  Wait wait_ = Wait::queued;
  std::string row_;
};

}  // namespace hotrow
