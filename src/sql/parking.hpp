#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/combiner.hpp"

namespace hotrow::sql {

// Requests that wait for locked rows, in a queue for each row. Safe to use from any thread.
template <Combinable Ticket>
class Parking {
 public:
  explicit Parking(Weight limit) : limit_(limit) {}

  // False, and `ticket` is left alone, if there is no room.
  bool park(const std::string& row, Ticket& ticket) {
    const std::lock_guard lock(mutex_);
    if ((parked_ + ticket.weight()).exceeds(limit_)) return false;
    parked_ = parked_ + ticket.weight();
    queues_[row].tickets.push_back(std::move(ticket));
    return true;
  }

  // False if the row has a waiter already.
  bool appoint_waiter(const std::string& row) {
    const std::lock_guard lock(mutex_);
    return !std::exchange(queues_.at(row).has_waiter, true);
  }

  // For a waiter that has got its row.
  std::vector<Ticket> take_batch(const std::string& row, Weight limit) {
    const std::lock_guard lock(mutex_);
    return unparked(take_front(queues_.at(row).tickets, limit));
  }

  // Returns those that the waiter leaves behind.
  std::vector<Ticket> dismiss_waiter(const std::string& row) {
    const std::lock_guard lock(mutex_);
    return unparked(take_front(queues_.extract(row).mapped().tickets, limit_));
  }

  // Those that are past their deadline, and those for whose row nobody waits.
  std::vector<Ticket> take_unattended() {
    const std::lock_guard lock(mutex_);
    std::vector<Ticket> leaving;
    for (const auto now = Clock::now(); auto& [row, queue] : queues_) {
      for (Ticket& ticket : std::exchange(queue.tickets, {})) {
        const bool stays = queue.has_waiter && ticket.deadline > now;
        stays ? queue.tickets.push_back(std::move(ticket)) : leaving.push_back(std::move(ticket));
      }
    }
    std::erase_if(queues_, [](const auto& entry) { return !entry.second.has_waiter; });
    return unparked(std::move(leaving));
  }

  bool empty() {
    const std::lock_guard lock(mutex_);
    return queues_.empty();
  }

 private:
  struct Queue {
    std::deque<Ticket> tickets;
    bool has_waiter = false;
  };

  std::vector<Ticket> unparked(std::vector<Ticket> tickets) {
    parked_ = parked_ - weight_of(tickets);
    return tickets;
  }

  const Weight limit_;
  std::mutex mutex_;
  std::map<std::string, Queue> queues_;
  Weight parked_;
};

}  // namespace hotrow::sql
