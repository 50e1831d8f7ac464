#include "app/http/timing.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/format.h>

#include "base/log.hpp"

namespace hotrow::http {
namespace {

// Every answer has four of these, so it avoids floating point.
void append_metric(std::string& out, std::string_view start, Clock::duration time) {
  const auto tenths = time / std::chrono::microseconds(100);
  out.append(start).append(fmt::format_int(tenths / 10).c_str()).append(1, '.');
  out += static_cast<char>('0' + tenths % 10);
}

std::int64_t whole_ms(Clock::duration time) { return std::chrono::round<Duration>(time).count(); }

}  // namespace

std::string server_timing(const Exchange& exchange) {
  const Trace& trace = *exchange.request.trace;
  std::string value;
  value.reserve(80);
  append_metric(value, "queue;dur=", trace.queued);
  append_metric(value, ", rows;dur=", trace.rows);
  append_metric(value, ", db;dur=", trace.database);
  append_metric(value, ", total;dur=", exchange.time);
  return value;
}

// The query is left out, since it names users.
void SlowLog::note(const Exchange& exchange, Duration threshold) {
  if (exchange.time < threshold || !exchange.route || exchange.route->waits) return;
  const Deadline now = Clock::now();
  if (now < quiet_until_) {
    ++left_out_;
    return;
  }
  quiet_until_ = now + std::chrono::seconds(1);
  const Request& request = exchange.request;
  const Trace& trace = *request.trace;
  std::string line = fmt::format(
      "slow request: {} {} took {} ms and got {}: {} ms queued, {} ms waiting for {}, {} ms in the database, "
      "{} ms elsewhere",
      request.method, request.path(), whole_ms(exchange.time),
      exchange.response.code ? to_string(*exchange.response.code) : "ok", whole_ms(trace.queued),
      whole_ms(trace.rows), trace.row.empty() ? "rows" : trace.row, whole_ms(trace.database),
      whole_ms(std::max(exchange.time - trace.queued - trace.rows - trace.database, Clock::duration())));
  if (!trace.traceparent().empty()) line += "; traceparent " + trace.traceparent();
  if (left_out_ > 0) line += fmt::format("; {} more since the last such line", std::exchange(left_out_, 0));
  log::warn("{}", line);
}

}  // namespace hotrow::http
