#pragma once

#include <compare>
#include <string>

namespace hotrow::sql {

// How a column without a zone stores a time. Only on SQLite is it ever more than plain text.
struct TimeForm {
  // The numbers come last, from coarse to fine.
  enum class Unit { date, text, julian_days, seconds, milliseconds, microseconds, nanoseconds };

  auto operator<=>(const TimeForm&) const = default;
  bool is_number() const { return unit > Unit::text; }

  Unit unit = Unit::text;
  bool has_t = false;  // in place of the space after the date
  std::string offset;  // what ends the text, such as "Z" or " +00:00"
};

// A column of a user's table, as the database describes it.
struct Column {
  enum class Type {
    integer,
    decimal,  // also floating point
    boolean,
    text,         // also enums
    uuid,         // a native uuid type
    binary_uuid,  // BINARY(16), BYTEA or BLOB
    instant,      // a date-time that the database knows the zone of
    local_time,   // a date-time or date without a zone
    json,
    other,
  };

  bool operator==(const Column&) const = default;
  // Whether the column can store a count, or a time. On SQLite a loosely declared column can too.
  bool is_number() const {
    return type == Type::integer || type == Type::decimal || (loosely_typed && declared.empty());
  }
  bool is_time() const {
    return type == Type::instant || type == Type::local_time || (loosely_typed && type == Type::text);
  }
  // Whether it is declared as a date without a time of day.
  bool is_date() const { return declared == "date" || declared == "DATE" || declared == "Date"; }

  std::string name;
  std::string quoted;
  Type type = Type::other;
  std::string declared;  // the database's name for the type
  TimeForm time_form;
  bool is_unsigned = false;
  bool nullable = true;
  bool has_default = false;  // or is filled in by the database in some other way
  bool generated = false;
  bool auto_increment = false;  // MySQL only
  bool auto_updated = false;    // MySQL's ON UPDATE CURRENT_TIMESTAMP
  bool loosely_typed = false;   // SQLite, where a date-time may be declared TEXT, and a number nothing at all
  std::string charset;          // MySQL only
  std::string collation;        // on PostgreSQL, only one under which different bytes may be equal
};

}  // namespace hotrow::sql
