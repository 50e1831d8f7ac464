#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "stock/batch_state.hpp"
#include "stock/pools.hpp"
#include "stock/store.hpp"

namespace hotrow::stock {

// Loads the entries that a batch's requests name, and locks all parts of those that they may change.
//
// Pools are locked in the order of their names, and only an entry says which pools it has. So their summaries
// come first, before any lock. What has changed by the time of the locks is left to the next batch.
class EntryLoader {
 public:
  // With `presumed_new`, an order whose id is taken gets a wrong verdict, which the primary key keeps from
  // being saved.
  enum class Ids { looked_up, presumed_new };

  EntryLoader(const sql::Dialect& dialect, const Pools& pools, Ids ids)
      : store_(dialect), pools_(pools), ids_(ids) {}

  // Takes one round trip, or none if every request brings a new id. The requests must outlive the loader.
  void find_pools(sql::Connection& connection, std::span<const Request* const> requests);
  // After find_pools(): the pools to lock. The config may lack some.
  const std::set<std::string>& pools() const { return needed_pools_; }
  // After find_pools(): the ids of the holds in these pools that a `finish` may expire.
  std::vector<std::string> expiring_in(const std::set<std::string>& pools) const;

  // Adds statements that must come after the pools' locks.
  void select(sql::Pipeline& pipeline);
  // After those have run. Throws a `rejected` sql::Failure if an entry is damaged.
  void fill(BatchState& batch);
  // After fill(): the verdict on the requests for an id whose entry could not be locked, or null.
  const commit::Postponed* postponed(const std::string& id) const;

 private:
  using Summaries = std::vector<ReservationStore::Summary>;

  void plan(const Request& request);
  Summaries parts_meant_by(const Request& request) const;
  void add_entries(BatchState& batch, const std::string& id, const std::vector<StoredPart>& parts);

  const ReservationStore store_;
  const Pools& pools_;
  const Ids ids_;
  ReservationStore::SummariesById summaries_;
  std::set<std::string> needed_pools_;
  std::map<std::string, std::set<std::string>> to_lock_;  // the pools, by id
  std::size_t locked_bytes_ = 0;
  std::set<std::string> finishing_;
  // The ids to read without a lock, in the batch's pools and in all.
  std::vector<std::string> to_look_up_;
  std::vector<std::string> to_look_up_everywhere_;
  ReservationStore::PartsById locked_;
  ReservationStore::PartsById looked_up_;
  std::map<std::string, commit::Postponed> postponed_;
};

}  // namespace hotrow::stock
