#include "stock/listing.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/time.hpp"

namespace hotrow::stock {
namespace {

// A key together with its primary key may not fit the column.
std::string listed_key(const RowKey& row_key) {
  return row_key.size() <= limits::key_bytes ? row_key : digest_of(row_key);
}

// A part whose lines have all been removed is listed too.
void add_hold_lines(std::vector<Listing>& listings, const Entry& entry, Listing listing) {
  for (const Entry::Item& item : entry.items) {
    if (item.pool != listing.pool || item.quantity == 0) continue;
    listing.row_key = item.row_key;
    listing.units = item.quantity;
    listings.push_back(listing);
    ++listing.line;
  }
  if (listing.line == 0) listings.push_back(std::move(listing));
}

}  // namespace

std::vector<Listing> listings_of(const Entry& entry) {
  std::vector<Listing> listings;
  if (!entry.is_reservation() || !(entry.user || entry.is_open())) return listings;
  for (const Entry::Part& part : entry.parts) {
    Listing listing{.pool = part.pool,
                    .position = {to_ms(entry.changed_at), part.event_id, entry.id},
                    .state = entry.is_open() ? Reservation::State::held : shown_state(entry)};
    if (entry.is_open()) add_hold_lines(listings, entry, listing);
    if (!entry.user || &part != &entry.parts.front()) continue;
    listing.list = *entry.user;
    if (entry.parts.size() > 1) listing.pool.clear();
    // A rename may change which part is the first.
    listing.position.event_id = std::ranges::max(entry.parts, {}, &Entry::Part::event_id).event_id;
    listings.push_back(std::move(listing));
  }
  return listings;
}

ListingWrites::ListingWrites(const sql::Dialect& dialect)
    : dialect_(dialect),
      inserted_(dialect, dialect.own("listing") +
                             " (list, pool, changed_ms, event_id, id, line, state, row_key, units)") {}

void ListingWrites::erase(std::span<const Listing> listings) {
  constexpr std::size_t statement_rows = 2000;
  for (const Listing& listing : listings) {
    if (erased_rows_++ % statement_rows == 0) {
      erased_.emplace_back(dialect_, std::vector<std::string>{"old_list", "old_pool", "old_ms", "old_event",
                                                              "old_id", "old_line"});
    }
    const auto& [changed_ms, event_id, id] = listing.position;
    erased_.back().add({dialect_.text(listing.list), dialect_.text(listing.pool), std::to_string(changed_ms),
                        std::to_string(event_id), dialect_.text(id), std::to_string(listing.line)});
  }
}

void ListingWrites::insert(std::span<const Listing> listings) {
  for (const Listing& listing : listings) {
    const auto& [changed_ms, event_id, id] = listing.position;
    inserted_.row({listing.list, listing.pool, changed_ms, event_id, id, listing.line,
                   to_string(listing.state), listed_key(listing.row_key), listing.units});
  }
}

void ListingWrites::add_to(sql::Pipeline& pipeline) {
  constexpr std::array<std::string_view, 6> key{"list", "pool", "changed_ms", "event_id", "id", "line"};
  for (const sql::ValuesTable& rows : erased_) {
    rows.prefer_lookups(pipeline);
    pipeline.add(rows.erase(dialect_.own("listing"), key));
  }
  inserted_.add_to(pipeline);
}

std::vector<ListPosition> read_positions(sql::Connection& connection, const ListRange& range,
                                         std::size_t limit) {
  const sql::Dialect& dialect = connection.dialect();
  std::string condition =
      fmt::format("list = {} AND {}", dialect.text(range.list),
                  range.row_key ? "row_key = " + dialect.text(listed_key(*range.row_key)) : "line = 0");
  if (range.state) condition += fmt::format(" AND state IN ('held', '{}')", to_string(*range.state));
  if (range.since) condition += fmt::format(" AND changed_ms >= {}", to_ms(*range.since));
  if (range.until) condition += fmt::format(" AND changed_ms < {}", to_ms(*range.until));
  if (const auto& before = range.before) {
    condition += fmt::format(
        " AND changed_ms <= {0} AND (changed_ms < {0} OR event_id < {1} OR (event_id = {1} AND id < {2}))",
        before->changed_ms, before->event_id, dialect.text(before->id));
  }
  std::vector<ListPosition> positions;
  sql::Pipeline pipeline;
  for (const std::string& pool :
       range.list.empty() ? std::vector{range.pool} : std::vector<std::string>{range.pool, ""}) {
    pipeline.add(fmt::format("SELECT changed_ms, event_id, id FROM {} WHERE pool = {} AND {} "
                             "ORDER BY changed_ms DESC, event_id DESC, id DESC LIMIT {}",
                             dialect.own("listing"), dialect.text(pool), condition, limit),
                 [&](sql::Row row) { positions.push_back({row.integer(0), row.integer(1), row.text(2)}); });
  }
  connection.run(std::move(pipeline));
  std::ranges::sort(positions, std::greater());
  positions.resize(std::min(positions.size(), limit));
  return positions;
}

void select_held_units(sql::Pipeline& pipeline, const sql::Dialect& dialect,
                       std::span<const std::string> pools, std::map<RowKey, PoolState::Holds>& rows) {
  std::map<std::string, PoolState::Holds*> by_listed_key;
  std::vector<std::string> keys;
  for (auto& [row_key, holds] : rows) by_listed_key[keys.emplace_back(listed_key(row_key))] = &holds;
  if (keys.empty()) return;
  pipeline.add(
      fmt::format("SELECT row_key, SUM(units) FROM {} WHERE list = '' AND pool IN ({}) AND row_key IN ({}) "
                  "GROUP BY row_key",
                  dialect.own("listing"), dialect.texts(pools), dialect.texts(keys)),
      [by_listed_key](sql::Row row) { by_listed_key.at(row.text(0))->units = row.integer(1); });
}

}  // namespace hotrow::stock
