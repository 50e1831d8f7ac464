#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/current.hpp"
#include "base/metrics.hpp"
#include "commit/verdict.hpp"
#include "room/ticket.hpp"
#include "stock/binding.hpp"
#include "stock/validate.hpp"

namespace hotrow::stock {

// A workflow's part in a transaction that expires holds. Each step blocks, and may throw anything.
class ExpiryActions {
 public:
  using Expire = std::function<commit::Verdict<Reservation>()>;

  virtual ~ExpiryActions() = default;

  // Locks the workflow's source, and the rows whose keys are these ids. No pool has been locked yet.
  virtual void load(std::span<const std::string> ids) = 0;
  // Calls `expire`, and applies the action for the hold with it. If the action must wait, it does neither.
  virtual commit::Verdict<Reservation> apply(const Entry& hold, const Expire& expire) = 0;
  virtual void save(sql::Pipeline& pipeline) = 0;
};

// A workflow that has `on_expiry` actions.
struct ExpiryHook {
  // Adds the pools' writes so far, for an action that must see them.
  using WritePools = std::function<void(sql::Pipeline&)>;

  std::string source;           // such as "workflows/orders"
  std::set<std::string> pools;  // that its actions name
  std::function<std::unique_ptr<ExpiryActions>(sql::Connection&, WritePools)> begin;
  std::function<std::string(const RowKey&)> wait_statement;  // for a row of `source`
};

// All pools of a client, for the work that spans them. It is filled while the client opens. After that it
// does not change, and any thread may read it.
class Pools {
 public:
  struct Member {
    const Current<Binding>* binding = nullptr;
    HotKeys* hot_keys = nullptr;
  };

  explicit Pools(const std::optional<room::Signer>& signer) : signer_(signer) {}

  void add(const std::string& name, Member member) { members_.emplace(name, member); }
  // Hooks must come in the order of their sources' names, in which they are locked.
  void add(ExpiryHook hook);

  const std::map<std::string, Member, std::less<>>& members() const { return members_; }
  const std::vector<ExpiryHook>& hooks() const { return hooks_; }
  // Only if a pool has a room.
  const room::Signer& signer() const { return signer_.value(); }

  // Validates a request and its `items` against the pools that they name, as stock::validate() does.
  Result<Request> validate(Request request, std::vector<Line> items) const;
  // `not_found` for a pool that the config lacks.
  Result<LineRules> line_rules(const std::string& name) const;
  // Counts the request's lines among their pools' hot keys.
  void note_keys(const Request& request) const;
  // The pools that sell the same units as this one, by the same key. It is among them.
  std::vector<std::string> sharing_units_with(const std::string& name) const;
  // The pool of the entry that has the longest `retain`. A pool that the config lacks has the shortest.
  std::string_view keeper_of(const Entry& entry) const;

  // The rows of hotrow_reservation, under a table name for commit::Row.
  static std::string reservations_of(const std::string& pool) { return "stock/" + pool + " (reservations)"; }
  // A statement that waits for a row that a Batch has found locked. None if the row is not a pool's or a
  // hook's.
  std::optional<std::string> wait_statement(const commit::Row& row) const;

 private:
  const std::optional<room::Signer>& signer_;
  std::map<std::string, Member, std::less<>> members_;
  std::vector<ExpiryHook> hooks_;
};

}  // namespace hotrow::stock
