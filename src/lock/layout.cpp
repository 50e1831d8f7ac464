#include "lock/layout.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "redis/command.hpp"

namespace hotrow::lock {
namespace {

// Names share a last token by group, so that an idle lock needs no key. Stored: it can never change.
constexpr int name_groups = 64;
constexpr std::string_view token_prefix = "redisson_lock_token:";

std::string joined(std::string_view first, std::string_view second, std::string_view third = {}) {
  std::string text;
  text.reserve(first.size() + second.size() + third.size());
  return std::move(text.append(first).append(second).append(third));
}

}  // namespace

std::string braced(std::string_view name) {
  return name.find('{') == std::string_view::npos ? joined("{", name, "}") : std::string(name);
}

std::vector<std::string> Layout::keys(const Requester& requester) const {
  const std::string& name = requester.name;
  const std::string tag = redisson ? braced(name) : fmt::format("{{{}}}", redis::slot_of(name) % name_groups);
  const std::string start = joined(prefix, "lock:", tag);
  std::vector<std::string> keys;
  keys.reserve(8);
  keys.push_back(redisson ? name : joined(start, ":held:", name));
  for (const char* role : {":grants:", ":readers:", ":queue:", ":clients:"})
    keys.push_back(joined(start, role, name));
  keys.push_back(redisson ? joined(token_prefix, tag) : joined(start, ":token"));
  if (!redisson) return keys;
  keys.push_back(joined(start, ":yielded:", name));
  if (requester.mode == LockMode::shared)
    keys.push_back(fmt::format("{}:{}:rwlock_timeout:1", tag, requester.owner));
  return keys;
}

std::optional<Error> Layout::check_key(std::string_view name) const {
  const bool is_ours = name.starts_with(prefix.empty() ? "lock:" : prefix);
  if (!redisson || !(is_ours || name.starts_with(token_prefix))) return std::nullopt;
  return Error(Code::invalid_request,
               fmt::format("name is the lock's key in Redisson mode, so it must not start with {}",
                           is_ours ? "redis.prefix" : token_prefix));
}

std::optional<Error> Layout::check_slots(const std::string& name) const {
  const auto all = keys({.name = name});
  const auto is_apart = [slot = redis::slot_of(all.front())](const auto& key) {
    return redis::slot_of(key) != slot;
  };
  if (std::ranges::none_of(all, is_apart)) return std::nullopt;
  return Error(Code::invalid_request,
               "name would put the lock's keys in several Cluster slots: its braces must enclose a hash tag, "
               "and redis.prefix must have none");
}

std::string Layout::inbox(std::string_view client) const { return joined(prefix, "lock-inbox:", client); }

std::vector<std::string> Layout::redisson_channels(std::string_view name) const {
  const std::string tag = braced(name);
  return {"redisson_lock__channel:" + tag, "redisson_rwlock:" + tag, joined(prefix, "lock-listeners:", tag)};
}

}  // namespace hotrow::lock
