#pragma once

#include <string>
#include <vector>

#include "commit/group_commit.hpp"
#include "sql/database.hpp"
#include "stock/pools.hpp"
#include "stock/request.hpp"

namespace hotrow::stock {

// What is behind a Stock handle: a queue of changes, for one pool or for the calls that name none. Any thread
// may call it.
class Endpoint {
 public:
  using Changes = commit::GroupCommit<Request, Reservation>;

  // `pool` is empty for the calls that name none. `pools` must outlive it.
  Endpoint(Context context, const Pools& pools, std::string pool);
  virtual ~Endpoint() = default;

  // Validates the request, as one that comes through this endpoint, and has it decided.
  Call<Reservation> change(Request request, std::vector<Line> items = {});
  // Reads it without a lock. It is `not_found` for an unknown id.
  Call<Reservation> reservation(std::string id);
  // Whether an order of about this size has just been refused as `overloaded`, and the next would be.
  bool is_full(std::size_t request_bytes) const {
    return changes_.is_full(commit::lane_for({.bytes = request_bytes}));
  }
  virtual Call<void> close() { return changes_.close(); }

  const Pools& pools() const { return pools_; }
  // On the loop.
  const Batching& batching() { return changes_.batching(); }

 protected:
  // Takes a valid request on its way to changes().
  virtual Call<Reservation> admit(Request request);
  // The kind of work that its reads are.
  virtual sql::Workload reads() const { return {.source = "stock"}; }

  Result<Request> validate(Request request, std::vector<Line> items) const;
  // The commit path's view of this endpoint, without a way to decide.
  commit::Feature feature() const;
  const Context& context() const { return context_; }
  Changes& changes() { return changes_; }

 private:
  commit::Feature feature_with_batches() const;

  const Context context_;
  const Pools& pools_;
  const std::string pool_;
  Changes changes_;
};

}  // namespace hotrow::stock
