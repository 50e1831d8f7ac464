#pragma once

#include <span>
#include <vector>

#include "event/outbox.hpp"
#include "sql/verdict.hpp"
#include "stock/binding.hpp"
#include "stock/ledger.hpp"
#include "stock/request.hpp"

namespace hotrow::stock {

// A pool's part in one transaction: load, decide each request in memory, save.
// However many requests it has, loading takes one round trip for new orders, and at most four.
class Batch {
 public:
  Batch(sql::Connection& connection, const Binding& binding);

  // Locks the sequence row, and then whatever the requests need that nobody else has locked.
  void load(std::span<const Request* const> requests);
  bool has_reservation(const std::string& id) const;
  sql::Verdict<Reservation> decide(const Request& request);
  void save(sql::Trip& trip);

 private:
  void select_entries(sql::Trip& trip, std::span<const Request* const> requests);
  void select_items(sql::Trip& trip, std::span<const RowKey> keys, sql::Lock lock);
  void list_allowances(std::span<const Request* const> requests);

  sql::Connection& connection_;
  const Binding& binding_;
  Ledger ledger_;
  event::Outbox outbox_;
  Shelf shelf_;
};

}  // namespace hotrow::stock
