#include "sql/values.hpp"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "base/key.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "base/units.hpp"

namespace hotrow::sql {
namespace {

std::optional<Time> parse_time(std::string text, cctz::time_zone zone) {
  if (text.ends_with("infinity")) return text.starts_with('-') ? Time::min() : Time::max();
  std::ranges::replace(text, 'T', ' ');
  Time time;
  for (const char* format :
       {"%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d %H:%M:%E*S%E*z", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    if (cctz::parse(format, text, zone, &time)) return time;
  }
  return std::nullopt;
}

}  // namespace

cctz::time_zone load_zone(const std::string& name) {
  cctz::time_zone zone;
  if (cctz::load_time_zone(name, &zone)) return zone;
  Setting("database.zone")
      .refuse(fmt::format("\"{}\" is not a time zone", name), "give an IANA name, such as Asia/Seoul");
}

std::string to_text(const Value& value) {
  if (const bool* truth = std::get_if<bool>(&value)) return *truth ? "1" : "0";
  return std::visit([](const auto& held) { return fmt::to_string(held); }, value);
}

std::string Codec::literal(const Column& column, const Value& value) const {
  return text_literal(column, to_text(value));
}

std::string Codec::literal(const Column& column, Time time) const {
  if (column.type != Column::Type::instant) return cctz::format("'%Y-%m-%d %H:%M:%E3S'", time, zone_);
  if (dialect_.engine() == Engine::mysql) return cctz::format("FROM_UNIXTIME(%s.%E3f)", time, zone_);
  return dialect_.text(format_time(time));
}

std::string Codec::text_literal(const Column& column, const std::optional<std::string>& text) const {
  if (!text) return "NULL";
  if (column.is_number() && parse_integer<std::int64_t>(*text)) return *text;
  if (column.type == Column::Type::boolean && (text == "0" || text == "1"))
    return text == "1" ? "TRUE" : "FALSE";
  if (auto uuid = column.type == Column::Type::binary_uuid ? canonical_uuid(*text) : std::nullopt) {
    std::erase(*uuid, '-');
    return dialect_.engine() == Engine::postgres ? "decode('" + *uuid + "', 'hex')" : "X'" + *uuid + "'";
  }
  return dialect_.text(*text);
}

std::string Codec::selected(const Column& column) const {
  const bool postgres = dialect_.engine() == Engine::postgres;
  const std::string& name = column.quoted;
  switch (column.type) {
    case Column::Type::binary_uuid: return postgres ? "encode(" + name + ", 'hex')" : "hex(" + name + ")";
    case Column::Type::boolean: return postgres ? "CAST(" + name + " AS INTEGER)" : name + " + 0";
    case Column::Type::instant:
    case Column::Type::local_time:
      // Neither depends on the session's time zone or date style.
      if (postgres) return "to_json(" + name + ") #>> '{}'";
      return column.type == Column::Type::instant ? "UNIX_TIMESTAMP(" + name + ")" : name;
    default: return name;
  }
}

std::optional<Time> Codec::to_time(const Column& column, Row::Cell cell) const {
  if (!cell || cell->empty() || cell->starts_with("0000-00-00")) return std::nullopt;
  if (column.type == Column::Type::instant && dialect_.engine() == Engine::mysql) {
    const Units seconds = parse_units(*cell).value();
    if (seconds == 0) return std::nullopt;  // the zero date again
    return from_ms(seconds.whole * 1000 + seconds.billionths / 1'000'000);
  }
  if (const auto time = parse_time(std::string(*cell), zone_)) return time;
  throw Failure(Failure::Kind::rejected,
                fmt::format("column {} holds '{}', not a date-time", column.name, *cell));
}

json::Value Codec::to_json(const Column& column, Row::Cell cell) const {
  if (!cell) return nullptr;
  switch (column.type) {
    case Column::Type::boolean: return *cell != "0";
    case Column::Type::binary_uuid: return json::from(canonical_uuid(*cell).value_or(std::string(*cell)));
    case Column::Type::instant: return json::from(to_time(column, cell));
    case Column::Type::local_time:
      if (const auto time = parse_time(std::string(*cell), zone_); time && cell->find(':') != cell->npos) {
        return json::from(*time);
      }
      break;
    case Column::Type::integer:
    case Column::Type::decimal:
    case Column::Type::json:
      if (const auto value = json::parse(*cell, column.name)) return json::raw(json::write(*value));
      break;
    default: break;
  }
  return json::from(check_text(column.name, *cell, cell->size()) ? to_hex(*cell) : std::string(*cell));
}

void require_fit(const Setting& setting, const Column& column, const Value& value) {
  const std::string text = to_text(value);
  const bool fits = column.type == Column::Type::integer   ? parse_integer<std::int64_t>(text).has_value()
                    : column.type == Column::Type::decimal ? parse_units(text).has_value()
                    : column.type == Column::Type::boolean ? text == "0" || text == "1"
                                                           : !check_text("", text, text.size());
  // MySQL compares an ENUM with any string, but stores only these.
  const bool is_listed =
      !column.declared.starts_with("enum(") ||
      boost::icontains(column.declared, "'" + boost::replace_all_copy(text, "'", "''") + "'");
  if (fits && is_listed) return;
  setting.refuse(fmt::format(R"(column "{}" is {} and cannot hold "{}")", column.name, column.declared, text),
                 "give a value of the column's type");
}

Template::Template(Codec codec, const Table& table, const Setting& setting, const Values& values,
                   const std::vector<std::string>& placeholders)
    : codec_(std::move(codec)) {
  for (const auto& [name, value] : values) {
    const Setting here = setting / name;
    const std::string text = to_text(value);
    Entry entry{.column = text == ":now" ? table.time_column(here, name) : table.column(here, name),
                .value = value};
    if (text == ":now" || std::ranges::count(placeholders, text) > 0) {
      entry.placeholder = text;
    } else if (text.size() > 1 && text[0] == ':' && std::isalpha(static_cast<unsigned char>(text[1]))) {
      std::vector<std::string> known = placeholders;
      std::erase(known, ":now");
      known.emplace_back(":now");
      here.refuse(fmt::format("\"{}\" stands for nothing here", text),
                  fmt::format("use {}", fmt::join(known, ", ")));
    } else {
      require_fit(here, entry.column, value);
    }
    entries_.push_back(std::move(entry));
  }
}

void Template::require_complete(const Table& table, const Setting& setting,
                                const std::vector<Column>& others) const {
  for (const Column& column : table.columns) {
    const auto is_it = [&](const Entry& entry) { return entry.column.name == column.name; };
    if (column.nullable || column.has_default || std::ranges::any_of(entries_, is_it)) continue;
    if (std::ranges::count(others, column.name, &Column::name) > 0) continue;
    setting.refuse(
        fmt::format(R"(column "{}" of "{}" is NOT NULL and has no default)", column.name, table.name),
        "give it a value here");
  }
}

std::string Template::literal(const Entry& entry, Time now, const Fill& fill) const {
  if (entry.placeholder.empty()) return codec_.literal(entry.column, entry.value);
  if (entry.placeholder == ":now") return codec_.literal(entry.column, now);
  return codec_.text_literal(entry.column, fill.at(entry.placeholder));
}

}  // namespace hotrow::sql
