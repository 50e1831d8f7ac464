#include "stock/page.hpp"

#include <algorithm>
#include <set>

#include <boost/algorithm/hex.hpp>
#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "stock/store.hpp"

namespace hotrow::stock {
namespace {

constexpr std::int64_t longest_page = 1000;
constexpr std::size_t largest_page_bytes = 4U << 20;
constexpr std::size_t checksum_digits = 12;

// The checksum makes a cursor that is mistyped, made up or of another list an error, and not a wrong page.
std::string to_cursor(const ListRange& range, const ListPosition& position) {
  const std::string text = json::write(json::Array{position.changed_ms, position.event_id, position.id});
  return digest_of(fmt::format("{}\n{}\n{}", range.pool, text, range.list)).substr(0, checksum_digits) +
         to_hex(text);
}

std::optional<ListPosition> from_cursor(const ListRange& range, const std::string& cursor) try {
  const json::Value parts =
      json::parse(boost::algorithm::unhex(cursor.substr(checksum_digits)), "cursor").value();
  ListPosition position{parts.at(0).as_int64(), parts.at(1).as_int64(),
                        std::string(json::if_text(parts.at(2)).value())};
  if (check_id("cursor", position.id) || to_cursor(range, position) != cursor) return std::nullopt;
  return position;
} catch (const std::exception&) {
  return std::nullopt;
}

// The key as its row has it, or as it is if it has no row.
RowKey own_key_of(sql::Connection& connection, const Binding& binding, const RowKey& key) {
  RowKey own = key;
  sql::Pipeline pipeline;
  binding.table().select(pipeline, {&key, 1}, "1", sql::Lock::none,
                         [&](std::size_t, RowKey row_key, sql::Row) { own = std::move(row_key); });
  connection.run(std::move(pipeline));
  return own;
}

// The index may be behind: a hold may have been claimed, or may have changed since its position was read.
bool matches(const Entry& entry, const ListRange& range, const std::optional<RowKey>& row_key) {
  const auto is_the_row = [&](const Entry::Item& item) {
    return item.pool == range.pool && item.quantity > 0 && item.row_key == row_key;
  };
  return (range.list.empty() || entry.user == range.list) &&
         (!range.state || range.state == shown_state(entry)) &&
         (!row_key || std::ranges::any_of(entry.items, is_the_row));
}

std::size_t rough_bytes(const Entry& entry) {
  constexpr std::size_t line_bytes = 64;
  std::size_t bytes = entry.data ? entry.data->size() : 0;
  for (const Entry::Item& item : entry.items) bytes += line_bytes + item.row_key.size() + item.row.size();
  for (const Entry::Change& change : entry.changes) bytes += line_bytes * (change.lines.size() + 1);
  return bytes;
}

}  // namespace

Result<PageRequest> validate(const ReservationQuery& query, const std::string& pool, const KeyShape& shape) {
  const auto invalid = [](std::string detail) { return Error(Code::invalid_request, std::move(detail)); };
  const bool lists_holds = query.state == Reservation::State::held;
  if (!query.user && !lists_holds) return invalid("user is required, unless state is held");
  if (query.key && !lists_holds) return invalid("key needs state=held");
  if (auto error = query.user ? check_id("user", *query.user) : std::nullopt) return *error;
  if (query.limit < 1 || query.limit > longest_page)
    return invalid(fmt::format("limit must be from 1 to {}", longest_page));
  PageRequest request{.range = {.list = query.user.value_or(""),
                                .pool = pool,
                                .state = query.state,
                                .since = query.since,
                                .until = query.until},
                      .limit = static_cast<std::size_t>(query.limit)};
  if (query.key) {
    const auto canonical = shape.canonical(*query.key);
    if (!canonical) return canonical.error();
    request.key = *canonical;
  }
  if (query.cursor) request.range.before = from_cursor(request.range, *query.cursor);
  if (query.cursor && !request.range.before) return invalid("cursor is not one that this list has given");
  return request;
}

// It looks for one more reservation than fits, so that the last page has no cursor.
ReservationPage read_page(sql::Connection& connection, const Binding& binding, PageRequest request) {
  ListRange& range = request.range;
  if (request.key) request.key = own_key_of(connection, binding, *request.key);
  if (range.list.empty()) range.row_key = request.key;
  ReservationPage page;
  std::size_t bytes = 0;
  ListPosition last;
  std::set<std::string> shown;  // an order over other pools may have the id of one in this pool
  for (std::size_t wanted = request.limit + 1;; wanted = std::max(wanted, sql::longest_list)) {
    const std::vector<ListPosition> positions = read_positions(connection, range, wanted);
    std::vector<std::string> ids(positions.size());
    std::ranges::transform(positions, ids.begin(), &ListPosition::id);
    ReservationStore(connection.dialect()).read(connection, ids, range.pool, [&](const Entry& entry) {
      if (!matches(entry, range, request.key) || !shown.insert(entry.id).second) return true;
      if (page.reservations.size() == request.limit || bytes > largest_page_bytes) {
        page.cursor = to_cursor(range, last);
        return false;
      }
      last = *std::ranges::find(positions, entry.id, &ListPosition::id);
      bytes += rough_bytes(entry);
      page.reservations.push_back(to_reservation(entry, range.pool));
      return true;
    });
    if (page.cursor || positions.size() < wanted) return page;
    range.before = positions.back();
  }
}

}  // namespace hotrow::stock
