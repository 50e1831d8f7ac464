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

  // For the row's waiter, once it has got the row.
  std::vector<Ticket> take_batch(const std::string& row, Weight limit) {
    const std::lock_guard lock(mutex_);
    return unparked(take_front(queues_.at(row).tickets, limit));
  }

  void dismiss_waiter(const std::string& row) {
    const std::lock_guard lock(mutex_);
    queues_.at(row).has_waiter = false;
  }

  // A batch of those that have rested, and for whose row nobody waits. The rows take turns.
  std::vector<Ticket> take_unattended(Weight limit) {
    const std::lock_guard lock(mutex_);
    std::vector<Ticket> taken;
    Weight weight;
    const auto has_room = [&](const Ticket& ticket) {
      weight = weight + ticket.weight();
      return taken.empty() || !weight.exceeds(limit);
    };
    const auto now = Clock::now();
    auto row = queues_.upper_bound(last_turn_);
    for (std::size_t left = queues_.size(); left > 0 && !weight.exceeds(limit); --left, ++row) {
      if (row == queues_.end()) row = queues_.begin();
      if (row->second.has_waiter) continue;
      const std::size_t before = taken.size();
      take_if(row->second, taken,
              [&](const Ticket& ticket) { return ticket.rests_until <= now && has_room(ticket); });
      if (taken.size() > before) last_turn_ = row->first;
    }
    return unparked(std::move(taken));
  }

  std::vector<Ticket> take_late() {
    const std::lock_guard lock(mutex_);
    std::vector<Ticket> taken;
    for (const auto now = Clock::now(); auto& [row, queue] : queues_)
      take_if(queue, taken, [&](const Ticket& ticket) { return ticket.deadline <= now; });
    std::erase_if(queues_, [](const auto& entry) { return entry.second.is_idle(); });
    return unparked(std::move(taken));
  }

  // Whether there are neither requests nor waiters.
  bool empty() {
    const std::lock_guard lock(mutex_);
    return std::ranges::all_of(queues_, [](const auto& entry) { return entry.second.is_idle(); });
  }

 private:
  struct Queue {
    bool is_idle() const { return tickets.empty() && !has_waiter; }

    std::deque<Ticket> tickets;
    bool has_waiter = false;
  };

  static void take_if(Queue& queue, std::vector<Ticket>& taken, const auto& leaves) {
    for (Ticket& ticket : std::exchange(queue.tickets, {}))
      leaves(ticket) ? taken.push_back(std::move(ticket)) : queue.tickets.push_back(std::move(ticket));
  }

  std::vector<Ticket> unparked(std::vector<Ticket> tickets) {
    parked_ = parked_ - weight_of(tickets);
    return tickets;
  }

  const Weight limit_;
  std::mutex mutex_;
  std::map<std::string, Queue> queues_;
  std::string last_turn_;
  Weight parked_;
};

}  // namespace hotrow::sql
