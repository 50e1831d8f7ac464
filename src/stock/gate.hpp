#pragma once

#include <functional>
#include <map>
#include <vector>

#include "base/combiner.hpp"
#include "base/context.hpp"
#include "base/current.hpp"
#include "base/scope.hpp"
#include "stock/pools.hpp"
#include "stock/request.hpp"

namespace hotrow::stock {

// Keeps a sale's losers away from the pool's transactions.
//
// A count in Redis admits about as many orders as there is stock. It never accepts or refuses one: the others
// are answered from plain SQL reads, and while those still show stock they wait for the admitted orders'
// verdicts. So whatever becomes of Redis, every answer is one that SQL gave.
class Gate {
 public:
  using Commit = std::function<Call<Reservation>(Request, Deadline)>;

  Gate(Context context, const Pools& pools, const Current<Binding>& binding, Commit commit);

  // From any thread.
  Call<Reservation> submit(Request request);
  // Refuses new orders, and ends once all others are answered.
  Call<void> close();

 private:
  struct PendingOrder {
    Weight weight() const { return request.weight(); }

    Request request;
    Promise<Reservation> promise;
    Deadline deadline;
    Deadline waits_until;  // then it goes to SQL without a place
  };
  using Places = std::map<RowKey, std::int64_t>;

  Call<void> admit_batch(std::vector<PendingOrder> orders);
  Call<Places> take_places(Places wanted);
  Call<void> check_in_database(std::vector<PendingOrder> orders, Places granted);
  Call<void> start_counts(Places available);
  Call<void> try_again(std::vector<PendingOrder> orders);
  Call<void> send_to_database(PendingOrder order, bool has_place);
  void give_back(const Places& places) const;
  Deadline redis_deadline() const;
  std::string count_key(const RowKey& key) const;

  const Context context_;
  const Pools& pools_;
  const Current<Binding>& binding_;
  const Commit commit_;
  Deadline open_until_;  // after Redis has failed, every order passes
  Scope scope_;
  Combiner<PendingOrder> arrivals_;
};

}  // namespace hotrow::stock
