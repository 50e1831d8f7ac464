#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/key.hpp"
#include "base/limits.hpp"
#include "hotrow/stock.hpp"
#include "hotrow/trace.hpp"

namespace hotrow::stock {

// The `any` of a line.
struct Filter {
  std::vector<std::optional<RowKey>> values;  // for each column of the pool's `any.by`
  std::string text;                           // as a JSON object
};

// A line of a request. It has a key or a filter.
struct OrderLine {
  std::string pool;
  Key key;
  RowKey canonical;
  std::int64_t quantity = 0;
  bool is_count = false;  // of an adjustment: the quantity is what was counted, and not a difference
  std::optional<std::string> data;
  std::optional<Filter> filter;
};

// From a waiting room, and not yet verified.
struct Ticket {
  std::string text;
  Time shown_at;  // by this instance's clock, so that a ticket does not expire while its request is queued
};

// A change to stock that has passed validation.
struct Request {
  enum class Kind {
    // These bring a new id.
    reserve,
    restock,
    adjust,
    refuse,  // remembers that an order was refused
    // These change a reservation that exists.
    confirm,
    extend,
    release,
    finish,  // expires an overdue hold, or confirms a claimed one
    amend,
    release_some,
  };

  bool brings_id() const { return kind <= Kind::refuse; }
  bool changes_lines() const { return kind == Kind::amend || kind == Kind::release_some; }
  bool has_filter() const {
    return std::ranges::any_of(lines, [](const OrderLine& line) { return line.filter.has_value(); });
  }
  // Whether it keeps a late reserve out if its id is unknown.
  bool may_block_id() const { return kind == Kind::release && expect != Reservation::State::confirmed; }

  Weight weight() const {
    Weight total{
        .rows = std::max<std::size_t>(lines.size(), 1),
        .bytes = id.size() + (data ? data->size() : 0) + refusal.size() + (ticket ? ticket->text.size() : 0)};
    for (const OrderLine& line : lines) {
      total.bytes += 2 * line.canonical.size() + (line.data ? line.data->size() : 0);
      if (line.filter) total.rows += static_cast<std::size_t>(std::min<std::int64_t>(line.quantity, 100)) - 1;
    }
    return total;
  }

  Kind kind = Kind::reserve;
  std::string pool;  // through which it came, and whose lines its answer shows; empty for none
  std::string id;
  std::vector<OrderLine> lines;
  std::optional<std::string> user;  // for an adjustment, its actor
  std::optional<Duration> hold;
  std::optional<std::string> data;
  std::optional<Reservation::State> expect;
  std::optional<Ticket> ticket;
  std::string change;    // the id of a change of lines
  std::string refusal;   // the data of the event that `refuse` writes
  std::string workflow;  // the source that sends it, if it does so for the row whose key is `id`
  // Of its lines, if they have filters or data, since an entry does not keep those as they were asked.
  std::string digest;
  std::shared_ptr<Trace> trace;  // the caller's, or null
  // It came through no pool, or has a line of another. Its id is then looked for in every pool.
  bool spans_pools = false;
  // Set by a batch which has found that it must change the id's entry, so that the next batch locks it.
  mutable bool locks_entry = false;
};

}  // namespace hotrow::stock
