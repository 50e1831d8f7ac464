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
#include "sql/time_form.hpp"

namespace hotrow::sql {

std::string to_text(const Value& value) {
  if (const bool* truth = std::get_if<bool>(&value)) return *truth ? "1" : "0";
  return std::visit([](const auto& alternative) { return fmt::to_string(alternative); }, value);
}

const Column& Codec::time_column(const Table& table, const Setting& setting, std::string_view name) const {
  const Column& column = table.time_column(setting, name);
  require_zone(setting, column);
  return column;
}

const Column& Codec::shown_column(const Table& table, const Setting& setting, std::string_view name) const {
  const Column& column = table.column(setting, name);
  if (!column.is_date()) require_zone(setting, column);  // a date is shown as it is
  return column;
}

void Codec::require_zone(const Setting& user, const Column& column) const {
  if (session_.unconfirmed.empty() || column.type != Column::Type::local_time) return;
  Setting("database.zone")
      .refuse(
          fmt::format(R"(it is not set, though the server's time zone is {} and column "{}" of {} has none)",
                      session_.unconfirmed, column.name, user.name()),
          R"(set it to the zone in which your application writes that column, such as "Asia/Seoul")");
}

bool Codec::is_instant(const Column& column) const {
  return column.type == Column::Type::instant && !session_.of_timestamps;
}

cctz::time_zone Codec::zone_of(const Column& column) const {
  return column.type == Column::Type::instant ? session_.of_timestamps.value_or(zone_) : zone_;
}

std::string Codec::literal(const Column& column, const Value& value) const {
  return text_literal(column, to_text(value));
}

std::string Codec::literal(const Column& column, Time time) const {
  if (column.is_date() && column.time_form == TimeForm())
    return time_literal(time, {.unit = TimeForm::Unit::date}, zone_);
  if (!is_instant(column)) return time_literal(time, column.time_form, zone_of(column));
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
      // This does not depend on the session's time zone or date style.
      if (postgres) return "to_json(" + name + ") #>> '{}'";
      return is_instant(column) ? "UNIX_TIMESTAMP(" + name + ")" : name;
    default: return name;
  }
}

std::optional<Time> Codec::to_time(const Column& column, Row::Cell cell) const {
  if (!cell || cell->empty() || cell->starts_with("0000-00-00")) return std::nullopt;
  if (is_instant(column) && dialect_.engine() == Engine::mysql) {
    const Units seconds = parse_units(*cell).value();
    if (seconds == 0) return std::nullopt;  // the zero date again
    return from_ms(seconds.whole * 1000 + seconds.billionths / 1'000'000);
  }
  if (const auto time = parse_stored_time(*cell, column.time_form, zone_of(column))) return time;
  throw Failure(Failure::Kind::rejected,
                fmt::format("column {} holds '{}', not a date-time", column.name, *cell));
}

std::optional<Time> Codec::to_end_time(const Column& column, Row::Cell cell) const {
  const auto time = to_time(column, cell);
  if (!time || time == Time::max() || time == Time::min()) return time;
  // On SQLite the value's form and the column's type need not agree.
  const cctz::civil_second local = cctz::convert(*time, zone_);
  const bool is_day = form_of_text(*cell) == TimeForm{.unit = TimeForm::Unit::date} ||
                      (column.is_date() && local == cctz::civil_day(local));
  return is_day ? Time(cctz::convert(cctz::civil_day(local) + 1, zone_)) : time;
}

json::Value Codec::to_json(const Column& column, Row::Cell cell) const {
  if (!cell) return nullptr;
  switch (column.type) {
    case Column::Type::boolean: return *cell != "0";
    case Column::Type::binary_uuid: return json::from(canonical_uuid(*cell).value_or(std::string(*cell)));
    case Column::Type::instant: return json::from(to_time(column, cell));
    case Column::Type::local_time:
      if (form_of_text(*cell) == TimeForm{.unit = TimeForm::Unit::date} || cell->ends_with("infinity")) break;
      if (const auto time = parse_stored_time(*cell, column.time_form, zone_)) return json::from(*time);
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
    Entry entry{.column = text == ":now" ? codec_.time_column(table, here, name) : table.column(here, name),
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
