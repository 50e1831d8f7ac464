#include "lock/grant.hpp"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/core.h>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace hotrow::lock {
namespace {

constexpr std::size_t handle_bytes = 2 * limits::key_bytes + 100;
constexpr std::string_view multi_mark = "m,";
// A Java reader's watchdog cuts the lock's time to 30 s, whatever lease we have.
constexpr Duration longest_renewal_pause{10'000};

bool is_hex_bytes(std::string_view text) {
  return !text.empty() && text.size() % 2 == 0 && text.find_first_not_of("0123456789abcdef") == text.npos;
}

Error bad_handle() { return {Code::invalid_request, "handle is not one that acquire gave"}; }

// "x" for an exclusive holder, "s" for a shared one, and the number of permits for a semaphore's.
std::string kind_of(const Requester& requester) {
  if (requester.mode == LockMode::shared) return "s";
  return requester.permits == 1 ? "x" : std::to_string(requester.permits);
}

std::optional<Error> check_permits(const Request& request, std::size_t names) {
  if (request.permits < 1 || request.permits > most_permits)
    return Error(Code::invalid_request, fmt::format("permits must be from 1 to {}", most_permits));
  if (request.permits == 1 || (request.mode == LockMode::exclusive && names == 1)) return std::nullopt;
  return Error(Code::invalid_request, "permits cannot go with the shared mode, or with several names");
}

std::optional<Handle> decode_handle(std::string_view text) {
  std::vector<std::string> parts;
  if (text.size() <= handle_bytes) boost::split(parts, text, boost::is_any_of(".:"));
  if (parts.size() != 5 || !std::all_of(parts.begin() + 2, parts.end(), is_hex_bytes)) return std::nullopt;
  const std::int64_t permits = parse_integer<std::int64_t>(parts[0]).value_or(1);
  if (permits < 1) return std::nullopt;
  return Handle{.requester = {.name = boost::algorithm::unhex(parts[4]),
                              .mode = parts[0] == "s" ? LockMode::shared : LockMode::exclusive,
                              .owner = parts[2] + ':' + parts[3],
                              .permits = permits},
                .token = parse_integer<std::int64_t>(parts[1]).value_or(0)};
}

}  // namespace

std::optional<Error> check_name(std::string_view name) {
  if (name.empty()) return Error(Code::invalid_request, "name must not be empty");
  return check_text("name", name, limits::key_bytes);
}

std::optional<Error> check_lease(Duration lease) {
  if (lease > Duration::zero() && lease <= longest_lease) return std::nullopt;
  return Error(Code::invalid_request,
               fmt::format("the lease (lease_ms) must be from 1 ms to {} days", longest_lease.count()));
}

std::optional<Error> check_request(const std::vector<std::string>& names, const Request& request) {
  if (names.empty() || names.size() > most_names)
    return Error(Code::invalid_request, fmt::format("names must have 1 to {} names", most_names));
  for (const std::string& name : names) {
    if (auto error = check_name(name)) return error;
  }
  if (auto error = check_permits(request, names.size())) return error;
  if (auto error = check_lease(request.lease)) return error;
  if (request.wait < Duration::zero() || request.wait > limits::duration) {
    return Error(Code::invalid_request,
                 fmt::format("the wait (wait_ms) must be from 0 to {} days", limits::duration.count()));
  }
  return request.id ? check_id("id", *request.id) : std::nullopt;
}

Grant join(std::vector<Grant> parts) {
  HOTROW_ASSERT(!parts.empty());
  Grant whole{.since = parts.front().since, .left = parts.front().left};
  for (Grant& part : parts) {
    std::ranges::move(part.handles, std::back_inserter(whole.handles));
    whole.since = std::min(whole.since, part.since);
    whole.left = std::min(whole.left, part.left);
  }
  return whole;
}

LockTokens tokens_of(const Handles& handles) {
  LockTokens tokens;
  for (const Handle& handle : handles) tokens.emplace(handle.requester.name, handle.token);
  return tokens;
}

std::string to_text(const Handle& handle) {
  const Requester& requester = handle.requester;
  return fmt::format("{}.{}.{}.{}", kind_of(requester), handle.token, requester.owner,
                     to_hex(requester.name));
}

Result<Handle> parse_handle(std::string_view text) {
  auto handle = decode_handle(text);
  if (handle && to_text(*handle) == text && !check_name(handle->requester.name)) return *std::move(handle);
  return bad_handle();
}

std::string to_multi_text(const Handles& handles) {
  std::string text(multi_mark);
  for (const Handle& handle : handles) text.append(to_text(handle)).push_back(',');
  text.pop_back();
  return text;
}

bool is_multi_text(std::string_view text) { return text.starts_with(multi_mark); }

Result<Handles> parse_handles(std::string_view text) {
  std::vector<std::string> parts{std::string(text)};
  if (is_multi_text(text) && std::cmp_less_equal(std::ranges::count(text, ','), most_names))
    boost::split(parts, text.substr(multi_mark.size()), boost::is_any_of(","));
  Handles handles;
  for (const std::string& part : parts) {
    Result<Handle> handle = parse_handle(part);
    if (!handle) return handle.error();
    handles.push_back(*std::move(handle));
  }
  return handles;
}

Clock::duration safety_margin(Duration lease) {
  const Clock::duration length = lease;
  return std::min(length / 10, Duration(100) + length / 100) + Duration(1);  // Redis counts in whole ms
}

Deadline renewal_time(Clock::time_point since, Duration lease) {
  const Clock::duration pause = std::min<Clock::duration>(Clock::duration(lease) / 3, longest_renewal_pause);
  const Deadline time = since + pause;
  return time - time.time_since_epoch() % (pause / 10);
}

Error not_held_error() {
  return {Code::not_held, "the lock is not held: it was released, or its lease ended"};
}

Error cancelled_error() { return {Code::cancelled, "the wait for the lock was cancelled"}; }

}  // namespace hotrow::lock
