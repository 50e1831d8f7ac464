#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace hotrow {

// Links calls to the caller's distributed trace, and records where their time goes.
//
//   const auto trace = std::make_shared<hotrow::Trace>(traceparent_header);
//   const hotrow::TraceScope scope(trace);
//   products.reserve(order).get();    // its event carries the traceparent, and *trace has its times
//
// The client's thread adds to the times, so read them only after the calls have ended.
class Trace {
 public:
  using Elapsed = std::chrono::steady_clock::duration;

  // Takes a W3C traceparent. One that is malformed is ignored.
  explicit Trace(std::string_view traceparent = {});

  // The trace of the innermost TraceScope on this thread, or null.
  static const std::shared_ptr<Trace>& current();

  // It is valid, and so safe in a header or a log, or else empty.
  const std::string& traceparent() const { return traceparent_; }

  // If set, a call gives up by then, where that is sooner than `server.deadline` would have it.
  std::optional<std::chrono::steady_clock::time_point> deadline;

  Elapsed queued{};    // waiting for a batch or a connection
  Elapsed rows{};      // waiting for rows that other transactions had locked
  Elapsed database{};  // in transactions and queries
  std::string row;     // the last of those rows, in words

 private:
  std::string traceparent_;
};

// While it lives, the calls that this thread starts belong to the trace. Do not keep one across a co_await.
class TraceScope {
 public:
  explicit TraceScope(std::shared_ptr<Trace> trace);
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope();

 private:
  std::shared_ptr<Trace> outer_;
};

}  // namespace hotrow
