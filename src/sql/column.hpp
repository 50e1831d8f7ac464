#pragma once

#include <string>

namespace hotrow::sql {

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
  bool is_number() const {
    return type == Type::integer || type == Type::decimal || (loosely_typed && declared.empty());
  }
  bool is_time() const {
    return type == Type::instant || type == Type::local_time || (loosely_typed && type == Type::text);
  }

  std::string name;
  std::string quoted;
  Type type = Type::other;
  std::string declared;  // the database's name for the type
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
