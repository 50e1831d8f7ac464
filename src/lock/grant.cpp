#include "lock/grant.hpp"

#include <algorithm>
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
// A Java reader's watchdog cuts the lock's time to 30 s, whatever lease we have.
constexpr Duration longest_renewal_pause{10'000};

bool is_hex_bytes(std::string_view text) {
  return !text.empty() && text.size() % 2 == 0 && text.find_first_not_of("0123456789abcdef") == text.npos;
}

std::optional<Handle> decode_handle(std::string_view text) {
  std::vector<std::string> parts;
  if (text.size() <= handle_bytes) boost::split(parts, text, boost::is_any_of(".:"));
  if (parts.size() != 5 || !std::all_of(parts.begin() + 2, parts.end(), is_hex_bytes)) return std::nullopt;
  return Handle{.requester = {.name = boost::algorithm::unhex(parts[4]),
                              .mode = parts[0] == "s" ? LockMode::shared : LockMode::exclusive,
                              .owner = parts[2] + ':' + parts[3]},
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

std::optional<Error> check_request(const Request& request) {
  if (auto error = check_name(request.name)) return error;
  if (auto error = check_lease(request.lease)) return error;
  if (request.wait < Duration::zero() || request.wait > limits::duration) {
    return Error(Code::invalid_request,
                 fmt::format("the wait (wait_ms) must be from 0 to {} days", limits::duration.count()));
  }
  return request.id ? check_id("id", *request.id) : std::nullopt;
}

std::string to_text(const Handle& handle) {
  const auto& [name, mode, owner] = handle.requester;
  return fmt::format("{}.{}.{}.{}", mode == LockMode::shared ? 's' : 'x', handle.token, owner, to_hex(name));
}

Result<Handle> parse_handle(std::string_view text) {
  auto handle = decode_handle(text);
  if (handle && to_text(*handle) == text && !check_name(handle->requester.name)) return *std::move(handle);
  return Error(Code::invalid_request, "handle is not one that acquire gave");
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

}  // namespace hotrow::lock
