#pragma once

#include <string>
#include <vector>

#include "base/combiner.hpp"
#include "base/context.hpp"
#include "room/store.hpp"
#include "room/ticket.hpp"

namespace hotrow::room {

// One room at work. Joins and leaves that arrive during one step share the next. It also takes a step every
// second, so that a room that nobody polls is emptied.
class Service {
 public:
  // `config` and `signer` must outlive it.
  Service(Context context, std::string name, const RoomConfig& config, const Signer& signer);

  // From any thread. Room has their contracts.
  Call<Place> join(std::string user) { return submit(std::move(user), false); }
  Call<void> leave(std::string user);
  Call<RoomStatus> status() const;
  // It must have ended before the service is destroyed.
  Call<void> close();

  // On the loop.
  const Batching& batching() { return requests_.batching(); }

  const std::string source;  // such as "rooms/concert"

 private:
  struct Request {
    Weight weight() const { return {.rows = 1, .bytes = user.size()}; }

    std::string user;
    bool leaves = false;
    Deadline deadline;
    Promise<Place> promise;  // a leave gets an empty Place
  };

  Call<Place> submit(std::string user, bool leaves);
  Call<void> run_batch(std::vector<Request> requests);
  Result<Place> place_of(const std::string& user, const Step::Joined& joined, const Snapshot& room) const;
  Call<void> sweep();

  const Context context_;
  const std::string name_;
  const RoomConfig& config_;
  const Signer& signer_;
  const Store store_;
  Combiner<Request> requests_;
  Ticker sweeper_;
};

}  // namespace hotrow::room
