#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "sql/connection.hpp"
#include "stock/stored_part.hpp"

namespace hotrow::stock {

// The rows of hotrow_reservation, by id and in any pool. A method with a pipeline only adds statements, and
// one with a connection blocks. Reading takes the rows of `pools`, or of all pools if there are none, and
// every part of an entry that has several.
class ReservationStore {
 public:
  using Names = std::span<const std::string>;
  using PartsById = std::map<std::string, std::vector<StoredPart>>;

  // A row without its body.
  struct Summary {
    std::string pool;
    std::string state;
    std::size_t bytes = 0;
    bool is_joint = false;
  };
  using SummariesById = std::map<std::string, std::vector<Summary>>;

  explicit ReservationStore(const sql::Dialect& dialect) : dialect_(dialect) {}

  void select_summaries(sql::Pipeline& pipeline, Names ids, Names pools, SummariesById& found) const;
  void select(sql::Pipeline& pipeline, Names ids, Names pools, PartsById& found) const;
  // Reads the rows of one pool that nobody else has locked, and locks them.
  void lock(sql::Pipeline& pipeline, Names ids, const std::string& pool, PartsById& found) const;
  // The ids that have a claimed part, in whichever pool.
  void select_claimed(sql::Pipeline& pipeline, std::vector<std::string>& ids) const;
  // A statement that waits for the lock of one row.
  std::string wait_for(const std::string& id, const std::string& pool) const;

  // Gives the entries that have a part in `pool`, in the order of `ids`, a few megabytes at a time. It stops
  // when `on_entry` returns false.
  void read(sql::Connection& connection, Names ids, const std::string& pool,
            const std::function<bool(Entry)>& on_entry) const;

  // Inserts or rewrites every part of these entries. `keeper` is as for to_stored().
  void save(sql::Pipeline& pipeline, std::vector<const Entry*> entries,
            const std::function<std::string_view(const Entry&)>& keeper) const;
  // Deletes some entries that the pool has kept for longer than `retain`. Returns whether there may be more.
  bool forget(sql::Connection& connection, const std::string& pool, Duration retain) const;

  // Locks the one row of hotrow_stock, which comes before any row of hotrow_source.
  void lock_all_pools(sql::Pipeline& pipeline) const;
  // Creates that row, and enters the reservations of format 1 in the index. It can go on after a crash.
  void prepare(sql::Connection& connection) const;

 private:
  std::string with_ids(Names ids, std::string_view condition) const;
  std::string in_pools(Names pools) const;
  void select_parts(sql::Pipeline& pipeline, std::string rows, PartsById& found) const;
  std::size_t list_some(sql::Connection& connection) const;

  const sql::Dialect& dialect_;
};

// As to_entries(), but damage is a `rejected` sql::Failure that names the id.
std::vector<Entry> read_entries(const std::string& id, std::span<const StoredPart> parts);

}  // namespace hotrow::stock
