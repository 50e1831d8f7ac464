#include "kafka/intake_store.hpp"

#include <fmt/core.h>

#include "sql/values_table.hpp"

namespace hotrow::kafka {

// A claim commits before its order is submitted. So a reservation without a claim is older than the claims,
// or was made over HTTP, and in a partition that has been recreated it cannot be this message's.
IntakeStore::Owners IntakeStore::claim(sql::Connection& connection, const Claims& claims) const {
  std::vector<std::string> ids;
  for (const auto& [id, claim] : claims) ids.push_back(id);
  const std::string among = fmt::format("pool = {} AND id IN ({})", pool_, dialect_.texts(ids));

  std::set<std::string> decided;
  std::set<std::int64_t> recreated;
  sql::Pipeline pipeline;
  pipeline.add(fmt::format("SELECT id FROM {} WHERE {}", dialect_.own("reservation"), among),
               [&](sql::Row row) { decided.insert(row.text(0)); });
  pipeline.add(fmt::format("SELECT partition_id FROM {} WHERE pool = {} AND topic = {} AND recreated = 1",
                           dialect_.own("intake_partition"), pool_, topic_),
               [&](sql::Row row) { recreated.insert(row.integer(0)); });
  connection.run(std::exchange(pipeline, {}));

  sql::Insert insert(dialect_.own("intake_id") + " (pool, id, fingerprint, time_ms)",
                     dialect_.on_conflict("pool, id", "time_ms"));
  for (const auto& [id, claim] : claims) {
    const bool is_decided = decided.contains(id);
    if (is_decided && !recreated.contains(claim.partition)) continue;
    insert.row(fmt::format("{}, {}, {}, {}", pool_, dialect_.text(id),
                           dialect_.text(is_decided ? "" : claim.fingerprint), dialect_.now_ms()));
  }
  insert.add_to(pipeline);
  Owners owners;
  pipeline.add(fmt::format("SELECT id, fingerprint FROM {} WHERE {}", dialect_.own("intake_id"), among),
               [&](sql::Row row) { owners[row.text(0)] = row.text(1); });
  connection.begin();
  connection.commit(std::move(pipeline));
  return owners;
}

bool IntakeStore::forget(sql::Connection& connection, Duration retain) const {
  const std::string table = dialect_.own("intake_id");
  const std::string is_old =
      fmt::format("pool = {} AND time_ms < {} - {}", pool_, dialect_.now_ms(), retain.count());
  std::vector<std::string> ids;
  connection.run(fmt::format("SELECT id FROM {} i WHERE {} AND NOT EXISTS "
                             "(SELECT 1 FROM {} r WHERE r.id = i.id AND r.pool = i.pool) LIMIT {}",
                             table, is_old, dialect_.own("reservation"), sql::longest_list),
                 [&](sql::Row row) { ids.push_back(row.text(0)); });
  if (ids.empty()) return false;
  connection.begin();
  connection.run(fmt::format("DELETE FROM {} WHERE {} AND id IN ({})", table, is_old, dialect_.texts(ids)));
  connection.commit();
  return ids.size() == sql::longest_list;
}

std::optional<FirstMessage> IntakeStore::first_message(sql::Connection& connection,
                                                       std::int32_t partition) const {
  std::optional<FirstMessage> first;
  connection.run(fmt::format("SELECT first_offset, time_ms, fingerprint FROM {} "
                             "WHERE pool = {} AND topic = {} AND partition_id = {}",
                             dialect_.own("intake_partition"), pool_, topic_, partition),
                 [&](sql::Row row) {
                   first = {.offset = row.integer(0), .time_ms = row.integer(1), .fingerprint = row.text(2)};
                 });
  return first;
}

void IntakeStore::save_first_message(sql::Connection& connection, std::int32_t partition,
                                     const FirstMessage& first, bool recreated) const {
  const std::string overwritten =
      fmt::format("first_offset, time_ms, fingerprint{}", recreated ? ", recreated" : "");
  connection.begin();
  connection.run(
      fmt::format("INSERT INTO {} (pool, topic, partition_id, first_offset, time_ms, fingerprint, recreated) "
                  "VALUES ({}, {}, {}, {}, {}, {}, {:d}){}",
                  dialect_.own("intake_partition"), pool_, topic_, partition, first.offset, first.time_ms,
                  dialect_.text(first.fingerprint), recreated,
                  dialect_.on_conflict("pool, topic, partition_id", overwritten)));
  connection.commit();
}

}  // namespace hotrow::kafka
