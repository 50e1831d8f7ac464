#include "search/backlog.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "sql/values_table.hpp"

namespace hotrow::search {
namespace {

// It only saves work. After it, as when a copier has died, another may send the same rows.
constexpr Duration claim_time = std::chrono::seconds(3);

}  // namespace

// A row that is here already keeps its place in the queue, or a hot one would never reach the front.
void Backlog::mark(sql::Pipeline& pipeline, std::span<const RowKey> keys) const {
  const std::string stamp = dialect_.text(random_hex(8));
  sql::Insert insert(table_ + " (counter, row_key, stamp, due_ms)",
                     dialect_.on_conflict("counter, row_key", "stamp"));
  for (const RowKey& key : keys) {
    insert.row(fmt::format("{}, {}, {}, {}", counter_, dialect_.text(key), stamp, dialect_.now_ms()));
  }
  insert.add_to(pipeline);
}

Stamps Backlog::take(sql::Connection& connection, std::size_t limit) const {
  // A plain read first, so that an idle counter begins no transaction.
  const std::string is_due = fmt::format("due_ms <= {}", dialect_.now_ms());
  std::vector<RowKey> keys;
  connection.run(fmt::format("SELECT row_key FROM {} WHERE counter = {} AND {} ORDER BY due_ms LIMIT {}",
                             table_, counter_, is_due, limit),
                 [&keys](sql::Row row) { keys.push_back(row.text(0)); });
  if (keys.empty()) return {};

  Stamps taken = lock(connection, keys, is_due);
  Retries retries;
  for (const auto& [key, stamp] : taken) retries[key] = claim_time;
  sql::Pipeline pipeline;
  postpone(pipeline, retries);
  connection.commit(std::move(pipeline));
  return taken;
}

void Backlog::finish(sql::Connection& connection, const Stamps& taken, Retries retries) const {
  const Stamps locked = lock(connection, keys_of(taken), "1 = 1");
  std::erase_if(retries, [&](const auto& retry) { return !locked.contains(retry.first); });
  std::vector<RowKey> copied;
  for (const auto& [key, stamp] : locked) {
    if (stamp != taken.at(key)) retries.try_emplace(key, Duration::zero());
    if (!retries.contains(key)) copied.push_back(key);
  }
  sql::Pipeline pipeline;
  postpone(pipeline, retries);
  if (!copied.empty()) pipeline.add(fmt::format("DELETE FROM {} WHERE {}", table_, among(copied)));
  connection.commit(std::move(pipeline));
}

// Begins a transaction. A row that a flush is marking is left out, and so stays in the backlog.
Stamps Backlog::lock(sql::Connection& connection, std::span<const RowKey> keys,
                     std::string_view condition) const {
  Stamps stamps;
  connection.begin();
  connection.run(fmt::format("SELECT row_key, stamp FROM {} WHERE {} AND {}{}", table_, among(keys),
                             condition, dialect_.lock(sql::Lock::skip)),
                 [&stamps](sql::Row row) { stamps[row.text(0)] = row.text(1); });
  return stamps;
}

// The rows exist and are locked. An upsert is the one way to give each its own value that all databases
// share.
void Backlog::postpone(sql::Pipeline& pipeline, const Retries& retries) const {
  sql::Insert insert(table_ + " (counter, row_key, due_ms)",
                     dialect_.on_conflict("counter, row_key", "due_ms"));
  for (const auto& [key, wait] : retries) {
    insert.row(fmt::format("{}, {}, {} + {}", counter_, dialect_.text(key), dialect_.now_ms(), wait.count()));
  }
  insert.add_to(pipeline);
}

std::string Backlog::among(std::span<const RowKey> keys) const {
  return fmt::format("counter = {} AND row_key IN ({})", counter_, dialect_.texts(keys));
}

}  // namespace hotrow::search
