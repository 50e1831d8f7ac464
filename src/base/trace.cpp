#include "hotrow/trace.hpp"

#include <utility>

namespace hotrow {
namespace {

thread_local std::shared_ptr<Trace> current_trace;

// "VERSION-TRACE-PARENT-FLAGS". A later version may add fields, and is passed on as version 00.
std::string valid_traceparent(std::string_view text) {
  constexpr std::size_t size = 55;
  if (text.size() < size || text.starts_with("ff")) return {};
  if (text.size() > size && (text.starts_with("00") || text[size] != '-')) return {};
  for (std::size_t i = 0; i < size; ++i) {
    const std::string_view allowed = i == 2 || i == 35 || i == 52 ? "-" : "0123456789abcdef";
    if (allowed.find(text[i]) == std::string_view::npos) return {};
  }
  const auto is_zero = [](std::string_view id) {
    return id.find_first_not_of('0') == std::string_view::npos;
  };
  if (is_zero(text.substr(3, 32)) || is_zero(text.substr(36, 16))) return {};
  return std::string("00").append(text.substr(2, size - 2));
}

}  // namespace

Trace::Trace(std::string_view traceparent) : traceparent_(valid_traceparent(traceparent)) {}

const std::shared_ptr<Trace>& Trace::current() { return current_trace; }

TraceScope::TraceScope(std::shared_ptr<Trace> trace)
    : outer_(std::exchange(current_trace, std::move(trace))) {}

TraceScope::~TraceScope() { current_trace = std::move(outer_); }

}  // namespace hotrow
