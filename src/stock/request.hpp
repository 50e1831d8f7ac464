#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/key.hpp"
#include "base/limits.hpp"
#include "hotrow/stock.hpp"

namespace hotrow::stock {

// A line of a request. No two lines of one have the same `canonical`.
struct OrderLine {
  Key key;
  RowKey canonical;
  std::int64_t quantity = 0;
};

// A change to a pool that has passed validation.
struct Request {
  enum class Kind {
    reserve,
    restock,
    confirm,
    extend,
    release,
    finish,  // expires an overdue hold, or confirms a claimed one
    refuse,  // remembers that an order was refused
  };

  // Whether it changes a reservation that exists, as opposed to bringing a new id.
  bool amends() const { return kind != Kind::reserve && kind != Kind::restock && kind != Kind::refuse; }

  Weight weight() const {
    Weight total{.rows = std::max<std::size_t>(lines.size(), 1),
                 .bytes = id.size() + (data ? data->size() : 0) + refusal.size()};
    for (const OrderLine& line : lines) total.bytes += 2 * line.canonical.size();
    return total;
  }

  Kind kind = Kind::reserve;
  std::string id;
  std::vector<OrderLine> lines;
  std::optional<std::string> user;
  std::optional<Duration> hold;
  std::optional<std::string> data;
  std::optional<Reservation::State> expect;
  std::string refusal;  // the data of the event that `refuse` writes
};

}  // namespace hotrow::stock
