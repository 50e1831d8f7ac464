#include "counter/identity.hpp"

#include <fmt/format.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "counter/buffer.hpp"
#include "counter/format1/upgrade.hpp"
#include "counter/mark_store.hpp"
#include "counter/record.hpp"

namespace hotrow::counter {
namespace {

// The braces put all of a counter's keys in one Cluster slot, which is where format 1 had them.
std::string new_id(const std::string& counter) { return fmt::format("{{{}}}:{}", counter, random_hex(8)); }

std::string read_text(sql::Connection& connection, std::string query) {
  std::string text;
  connection.run(std::move(query), [&](sql::Row row) { text = row.text(0); });
  return text;
}

// Some hosted servers deny it.
std::string postgres_system_id(sql::Connection& connection) try {
  return read_text(connection, "SELECT system_identifier FROM pg_control_system()");
} catch (const sql::Failure& failure) {
  if (failure.kind() != sql::Failure::Kind::invalid) throw;
  return "";
}

// It is the same on a replica, so a failover does not change it.
std::string location_of(sql::Connection& connection) {
  switch (connection.dialect().engine()) {
    case sql::Engine::sqlite:
      return read_text(connection, "SELECT file FROM pragma_database_list WHERE name = 'main'");
    case sql::Engine::mysql: return read_text(connection, "SELECT DATABASE()");
    case sql::Engine::postgres: break;
  }
  const auto name = read_text(connection, "SELECT concat(current_database(), '.', current_schema())");
  return name + '@' + postgres_system_id(connection);
}

// Decides one counter's identity at start.
class IdentityCheck {
 public:
  IdentityCheck(Context context, sql::Connection& connection, const std::string& counter)
      : context_(context),
        connection_(connection),
        counter_(counter),
        store_(connection.dialect(), counter),
        location_(location_of(connection)) {}

  Identity run() const {
    Identity stored = store_.identity(connection_).value_or(Identity());
    const Identity next = stored.id.empty()         ? first_identity()
                          : stored.location.empty() ? claim(stored)
                                                    : verify(stored);
    if (next == stored) return stored;
    store_.replace_identity(connection_, stored, next);
    return store_.require_identity(connection_);  // another instance may have been first
  }

 private:
  Identity first_identity() const {
    const std::string last_used =
        require_from_redis(counter_, Buffer::last_id_at(*context_.redis, counter_, location_, deadline()));
    if (!last_used.empty() && !store_.is_id_taken(connection_, last_used))
      warn_of_pending(last_used, "hotrow's tables do not know the counter, though Redis does");
    return {.id = new_id(counter_),
            .location = location_,
            .needs_upgrade = format1::has_keys(context_, connection_, counter_, location_)};
  }

  // The user has said that the id is this database's, so what was flushed elsewhere no longer tells against
  // it.
  Identity claim(Identity stored) const {
    const EntryId dropped = summary_of(stored.id).last_dropped;
    if (is_ahead_of_sql(dropped)) store_.skip_to(connection_, dropped);
    stored.location = location_;
    return stored;
  }

  // Neither sign says whether this is a copy, or the original after a move or a restore. Taking the
  // original's counts could not be undone, and leaving them can.
  Identity verify(const Identity& stored) const {
    const bool has_moved = stored.location != location_;
    if (!has_moved && !is_ahead_of_sql(summary_of(stored.id).last_dropped)) return stored;
    const std::string cause = has_moved
                                  ? fmt::format("this database is {}, and was {}", location_, stored.location)
                                  : "this database lacks counts that were flushed from Redis";
    log::info("counter {}: it takes new keys in Redis, in place of those of {}, since {}", counter_,
              stored.id, cause);
    warn_of_pending(stored.id, cause);
    return {.id = new_id(counter_), .location = location_, .needs_upgrade = stored.needs_upgrade};
  }

  // Redis must have been read first: it drops an entry only after SQL has committed it.
  bool is_ahead_of_sql(const EntryId& dropped) const {
    return !dropped.epoch.empty() && store_.applied(connection_, dropped.epoch) < dropped.position;
  }

  void warn_of_pending(const std::string& id, const std::string& cause) const {
    const Buffer::Summary left = summary_of(id);
    const bool has_marks = left.marks_last_until > std::chrono::system_clock::now();
    if (left.entries == 0 && !has_marks) return;
    log::warn(
        "counter {}: {} pending counts are left in Redis{}, since {}. If this database is a copy, they "
        "are the original's. If they are its own, as after a move or a restore, run: {}",
        counter_, left.entries, has_marks ? ", and once_per marks" : "", cause, store_.claim_statement(id));
  }

  Buffer::Summary summary_of(const std::string& id) const {
    return require_from_redis(counter_, Buffer::summary(*context_.redis, id, deadline()));
  }

  Deadline deadline() const { return Clock::now() + start_timeout; }

  const Context context_;
  sql::Connection& connection_;
  const std::string& counter_;
  const CounterStore store_;
  const std::string location_;
};

// Our own table may still have marks from before the counter had a record. They matter only without one.
bool has_marks_in_sql(sql::Connection& connection, const Binding& binding, const sql::Definition& before) {
  if (Record::has_rows(connection, before)) return true;
  if (binding.record() && before.contains("record.table")) return false;
  return MarkStore(connection.dialect(), binding.name()).has_marks(connection);
}

}  // namespace

Identity establish_identity(Context context, sql::Connection& connection, const std::string& counter) {
  return IdentityCheck(context, connection, counter).run();
}

void leave_shared_id(sql::Connection& connection, const std::string& counter, const std::string& shared) {
  const CounterStore store(connection.dialect(), counter);
  const Identity stored = store.require_identity(connection);
  if (stored.id != shared) return;
  Identity next = stored;
  next.id = new_id(counter);
  store.replace_identity(connection, stored, next);
}

// Counts belong to a table, a key and a column. Marks belong to those, to a record and to a kind of once_per,
// except that giving up a duration says just that its marks are no longer wanted.
std::string affected_state(sql::Connection& connection, redis::Client* redis, const Binding& binding,
                           const sql::Definition& before) {
  const auto has_changed = [&](const char* name) {
    return sql::entry_of(before, name) != sql::entry_of(binding.defined().definition, name);
  };
  const bool counts_change = has_changed("table") || has_changed("key") || has_changed("column");
  const bool marks_change =
      counts_change || has_changed("once_per") || has_changed("record.table") || has_changed("record.values");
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
  if (marks_change && (has_timed_marks || has_marks_in_sql(connection, binding, before)))
    affected.emplace_back("once_per marks");
  return fmt::to_string(fmt::join(affected, " and "));
}

}  // namespace hotrow::counter
