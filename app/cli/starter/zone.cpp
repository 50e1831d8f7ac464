#include "app/cli/starter/zone.hpp"

#include <fmt/core.h>

#include "app/cli/starter/names.hpp"
#include "sql/check.hpp"
#include "sql/time_form.hpp"
#include "sql/zone.hpp"

namespace hotrow::starter {
namespace {

using namespace std::chrono_literals;

constexpr Duration clock_skew = 2min;

// Columns that never hold a time to come.
constexpr NamePattern written{
    "created create updated update modified lastmodified lastupdated lastupdate inserted",
    "at on time date gmt"};

// For a server that knows its zone only by an abbreviation, under which summer time would be lost.
constexpr std::array zones_with_summer_time{
    "America/New_York", "America/Chicago",  "America/Denver",   "America/Los_Angeles", "America/Halifax",
    "Europe/London",    "Europe/Berlin",    "Europe/Helsinki",  "Australia/Sydney",    "Australia/Adelaide",
    "Pacific/Auckland", "America/Santiago", "America/Anchorage"};

std::string name_of(const sql::ServerZone& server) {
  if (server.agrees_with(cctz::utc_time_zone())) return "UTC";
  const auto agrees = [&](const std::string& name) {
    const auto zone = sql::find_zone(name);
    return zone && server.agrees_with(*zone);
  };
  if (agrees(server.name)) return server.name;
  const auto* const known = std::ranges::find_if(zones_with_summer_time, agrees);
  return known == zones_with_summer_time.end() ? sql::offset_name(server.offsets.front()) : *known;
}

// Among the rows with the highest keys, since the table may be large and the column without an index.
void read_newest(sql::Connection& connection, const sql::Table& table, const sql::Column& column,
                 std::optional<Time>& newest) {
  const sql::Codec as_utc(connection.dialect(), {});
  const std::string key = connection.dialect().name(table.unique_keys.front().columns.front());
  // A user who may not read the rows still gets a guess.
  sql::catch_bad_setting([&] {
    connection.run(fmt::format("SELECT {} FROM {} ORDER BY {} DESC LIMIT 100", as_utc.selected(column),
                               table.quoted, key),
                   [&](sql::Row row) {
                     const auto form = sql::form_of_text(row.text(0));
                     if (form && form->offset.empty())
                       newest = std::max(newest, as_utc.to_time(column, row[0]));
                   });
  });
}

// The latest time at which a row was written, read as if it were in UTC.
std::optional<Time> newest_write(sql::Connection& connection) {
  std::optional<Time> newest;
  for (const std::string& name : sql::list_tables(connection)) {
    const auto table = name.starts_with("hotrow_") ? std::nullopt : sql::describe(connection, name);
    if (!table || table->unique_keys.empty()) continue;
    for (const sql::Column& column : table->columns) {
      const bool has_no_zone = column.is_time() && column.type != sql::Column::Type::instant;
      if (has_no_zone && !column.is_date() && matches(column.name, name, written))
        read_newest(connection, *table, column, newest);
    }
  }
  return newest;
}

// `lead` is how far the newest row is ahead of UTC's clock. A zone whose offset is less than that cannot be
// the application's, and one whose offset is only just more very likely is.
ZoneGuess choose_zone(const sql::ServerZone& server, std::optional<Duration> lead) {
  ZoneGuess of_server{name_of(server), "the server's; change it if your application writes in another"};
  if (!lead || *lead > 14h + clock_skew) return of_server;
  const auto is_possible = [&](Duration offset) { return *lead <= offset + clock_skew; };
  const auto is_likely = [&](Duration offset) { return is_possible(offset) && *lead > offset - 30min; };
  const Duration offset = server.offsets.front();
  if (is_likely(offset)) return {of_server.name, "the server's, and that of the newest rows"};
  if (is_possible(offset) && !is_likely(0h)) return of_server;
  if (is_possible(0h)) return {"UTC", "that of the newest rows, though the server's is " + of_server.name};
  using HalfHours = std::chrono::duration<std::int64_t, std::ratio<1800>>;
  return {sql::offset_name(std::chrono::ceil<HalfHours>(*lead - clock_skew)),
          "the newest rows are at least this far ahead of UTC; replace it with your zone's IANA name"};
}

}  // namespace

ZoneGuess guess_zone(sql::Connection& connection, const sql::Address& address) {
  if (!address.client_zone.empty()) return {address.client_zone, "the URL's"};
  const auto newest = newest_write(connection);
  const sql::ServerZone server = sql::ServerZone::read(connection);
  return choose_zone(server, newest ? std::optional(*newest - server.now) : std::nullopt);
}

}  // namespace hotrow::starter
