#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <vector>

#include "tests/simulation/scenario.hpp"

namespace hotrow::simulation {

class Violation : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Judges what the callers were told, and what the database committed, by the promises. Throws Violation.
class Checker {
 public:
  explicit Checker(const Scenario& scenario) : scenario_(scenario), stock_(scenario.rows, scenario.stock) {}

  // For each order of a transaction that has committed, in the order in which it decided them.
  void committed(const Order& order);
  // `Code::none` is a sale.
  void answered(const Order& order, Code answer, Deadline now);
  // When nothing is left to happen.
  void finish(const std::vector<Order>& orders, const std::vector<int>& stock);

  // A hash of every answer and its time, which two runs of one seed must share.
  std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  struct History {
    std::optional<Code> one_by_one;  // what it would get if the committed orders ran alone, in their order
    std::optional<Code> answer;
  };

  History& history_of(const Order& order);
  void check_progress(const Order& order, Code answer, Clock::duration time) const;

  const Scenario& scenario_;
  std::vector<int> stock_;
  std::vector<History> histories_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace hotrow::simulation
