#pragma once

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

  // False, and `ticket` is left alone, if there is no room. One that comes back has kept its place.
  bool park(const std::string& row, Ticket& ticket) {
    const std::lock_guard lock(mutex_);
    if (!ticket.was_parked && (parked_ + ticket.weight()).exceeds(limit_)) return false;
    ticket.was_parked = true;
    parked_ = parked_ + ticket.weight();
    const Place place(ticket.rests_until, ticket.deadline);
    queues_[row].tickets.emplace(place, std::move(ticket));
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
    Batch batch{.limit = limit};
    fill(batch, queues_.at(row));
    return std::move(batch.tickets);
  }

  void dismiss_waiter(const std::string& row) {
    const std::lock_guard lock(mutex_);
    queues_.at(row).has_waiter = false;
  }

  // A batch of those for whose row nobody waits. The rows take turns.
  std::vector<Ticket> take_unattended(Weight limit) {
    const std::lock_guard lock(mutex_);
    Batch batch{.limit = limit};
    auto row = queues_.upper_bound(last_turn_);
    for (std::size_t left = queues_.size(); left > 0 && !batch.is_full; --left, ++row) {
      if (row == queues_.end()) row = queues_.begin();
      const std::size_t before = batch.tickets.size();
      if (!row->second.has_waiter) fill(batch, row->second);
      if (batch.tickets.size() > before) last_turn_ = row->first;
    }
    return std::move(batch.tickets);
  }

  std::vector<Ticket> take_late() {
    const std::lock_guard lock(mutex_);
    std::vector<Ticket> late;
    for (const auto now = Clock::now(); auto& [row, queue] : queues_) {
      for (auto next = queue.tickets.begin(); next != queue.tickets.end();) {
        const auto one = next++;
        if (one->second.deadline <= now) late.push_back(unpark(queue, one));
      }
    }
    std::erase_if(queues_, [](const auto& entry) { return entry.second.is_idle(); });
    return late;
  }

  // Whether there are neither requests nor waiters.
  bool empty() {
    const std::lock_guard lock(mutex_);
    return std::ranges::all_of(queues_, [](const auto& entry) { return entry.second.is_idle(); });
  }

 private:
  // By the end of their rest, and then by deadline, so that one that comes back keeps its order of arrival.
  using Place = std::pair<Deadline, Deadline>;

  struct Queue {
    bool is_idle() const { return tickets.empty() && !has_waiter; }

    std::multimap<Place, Ticket> tickets;
    bool has_waiter = false;
  };

  struct Batch {
    Weight limit;  // a request that is heavier goes alone
    Weight weight;
    std::vector<Ticket> tickets;
    bool is_full = false;
  };

  // With those that have rested.
  void fill(Batch& batch, Queue& queue) {
    for (const auto now = Clock::now(); !queue.tickets.empty();) {
      const Ticket& first = queue.tickets.begin()->second;
      if (first.rests_until > now) return;
      batch.weight = batch.weight + first.weight();
      batch.is_full = !batch.tickets.empty() && batch.weight.exceeds(batch.limit);
      if (batch.is_full) return;
      batch.tickets.push_back(unpark(queue, queue.tickets.begin()));
    }
  }

  Ticket unpark(Queue& queue, auto place) {
    parked_ = parked_ - place->second.weight();
    return std::move(queue.tickets.extract(place).mapped());
  }

  const Weight limit_;
  std::mutex mutex_;
  std::map<std::string, Queue> queues_;
  std::string last_turn_;
  Weight parked_;
};

}  // namespace hotrow::sql
