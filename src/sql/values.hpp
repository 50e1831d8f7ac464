// Values on their way into and out of users' columns.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <cctz/time_zone.h>

#include "base/json.hpp"
#include "hotrow/config.hpp"
#include "sql/table.hpp"

namespace hotrow::sql {

// What the application's sessions with the server add to the setting database.zone.
struct SessionZones {
  // The zone in which its driver takes the text of MySQL's TIMESTAMP columns, if that is not the session's.
  std::optional<cctz::time_zone> of_timestamps;
  // The server's zone, if nobody has given one and the server is not on UTC. Either could be the right one.
  std::string unconfirmed;
};

// Converts between hotrow's values and a column's, with `zone` for date-times that have none.
class Codec {
 public:
  Codec(Dialect dialect, cctz::time_zone zone, SessionZones session = {})
      : dialect_(std::move(dialect)), zone_(zone), session_(std::move(session)) {}

  // Table::time_column(), which also refuses database.zone if the column needs it and it is not known.
  const Column& time_column(const Table& table, const Setting& setting, std::string_view name) const;
  // Table::column(), likewise, for to_json().
  const Column& shown_column(const Table& table, const Setting& setting, std::string_view name) const;

  // Literals to store in, or compare with, `column`.
  std::string literal(const Column& column, const Value& value) const;
  std::string literal(const Column& column, Time time) const;
  // For a key's part or a user's text. The database judges whether it fits the column.
  std::string text_literal(const Column& column, const std::optional<std::string>& text) const;

  // The expression to select, for the functions below to read.
  std::string selected(const Column& column) const;
  // Returns nothing for NULL, an empty string or MySQL's zero date.
  std::optional<Time> to_time(const Column& column, Row::Cell cell) const;
  // The same, but a date ends when the next day starts.
  std::optional<Time> to_end_time(const Column& column, Row::Cell cell) const;
  // The value as responses and events show it. NULL is null.
  json::Value to_json(const Column& column, Row::Cell cell) const;

 private:
  // Whether the server converts the column's values from and to true instants for us.
  bool is_instant(const Column& column) const;
  cctz::time_zone zone_of(const Column& column) const;
  void require_zone(const Setting& user, const Column& column) const;

  Dialect dialect_;
  cctz::time_zone zone_;
  SessionZones session_;
};

// Configured values for columns, such as { user_id = ":user", created_at = ":now", fee = 0 }.
class Template {
 public:
  // What each placeholder but ":now" stands for; none is NULL.
  using Fill = std::map<std::string, std::optional<std::string>, std::less<>>;

  struct Entry {
    Column column;
    Value value;
    std::string placeholder;  // empty for a constant
  };

  // Refuses `setting`, with the fix, for an unknown column or placeholder, or a value of the wrong type.
  Template(Codec codec, const Table& table, const Setting& setting, const Values& values,
           const std::vector<std::string>& placeholders);

  // Refuses `setting` if an INSERT of these columns and `others` would miss one that is NOT NULL.
  void require_complete(const Table& table, const Setting& setting,
                        const std::vector<Column>& others = {}) const;

  const std::vector<Entry>& entries() const { return entries_; }
  // The SQL literal for an entry. `fill` must have the entry's placeholder, unless that is ":now".
  std::string literal(const Entry& entry, Time now, const Fill& fill = {}) const;

 private:
  Codec codec_;
  std::vector<Entry> entries_;
};

// As a column would print it; true and false are 1 and 0.
std::string to_text(const Value& value);

// Refuses `setting` unless `column` can store `value`.
void require_fit(const Setting& setting, const Column& column, const Value& value);

}  // namespace hotrow::sql
