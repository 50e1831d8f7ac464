#include "counter/meaning.hpp"

#include <fmt/format.h>

#include "counter/buffer.hpp"
#include "counter/identity.hpp"
#include "counter/mark_store.hpp"

namespace hotrow::counter {

// Counts belong to a table, a key and a column. Marks belong to those and to a kind of once_per, except that
// giving up a duration says just that its marks are no longer wanted.
std::string affected_state(sql::Connection& connection, redis::Client* redis, const Binding& binding,
                           const sql::Definition& before) {
  const auto has_changed = [&](const char* name) {
    return sql::entry_of(before, name) != sql::entry_of(binding.defined().definition, name);
  };
  const bool counts_change = has_changed("table") || has_changed("key") || has_changed("column");
  const bool marks_change = counts_change || has_changed("once_per");
  const CounterStore store(connection.dialect(), binding.name());
  const Identity identity = store.identity(connection).value_or(Identity());
  Buffer::Summary in_redis;
  if (redis && marks_change && !identity.id.empty()) {
    in_redis = require_from_redis(binding.name(),
                                  Buffer::summary(*redis, identity.id, Clock::now() + start_timeout));
  }

  std::vector<std::string_view> affected;
  if (marks_change && identity.needs_upgrade) affected.emplace_back("keys of format 1 in Redis");
  if (counts_change && in_redis.entries > 0) affected.emplace_back("pending counts");
  if (counts_change && store.has_deferred(connection)) affected.emplace_back("deferred counts");
  const bool has_timed_marks =
      binding.config().once_per && in_redis.marks_last_until > std::chrono::system_clock::now();
  if (marks_change &&
      (has_timed_marks || MarkStore(connection.dialect(), binding.name()).has_marks(connection)))
    affected.emplace_back("once_per marks");
  return fmt::to_string(fmt::join(affected, " and "));
}

}  // namespace hotrow::counter
