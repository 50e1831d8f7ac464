#include "stock/stored_part.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/json.hpp"
#include "base/time.hpp"
#include "base/units.hpp"

// A body leaves out whatever the rest of its row implies. `data` and `row` are kept as strings, so that their
// depth never counts against the body's.

namespace hotrow::stock {
namespace {

constexpr std::array<std::string_view, 9> state_names{
    "held", "claimed", "lapsed", "confirmed", "released", "expired", "restocked", "adjusted", "refused"};
constexpr Time never{Duration(std::int64_t{1} << 62)};

std::optional<RowKey> implied_row_key(const json::Value& key) {
  if (key.is_array()) return std::nullopt;
  return json::if_text(key) ? RowKey(*json::if_text(key)) : json::write(key);
}

std::optional<Time> implied_confirmed_at(const Entry& entry) {
  return entry.state == Entry::State::confirmed ? std::optional(entry.time) : std::nullopt;
}

Time implied_changed_at(const Entry& entry) {
  if (!entry.is_open()) return entry.time;
  return entry.created_at.value_or(entry.time - entry.hold.value_or(Duration()));
}

// Writing.

void write_recount(json::Writer& out, const Entry::Recount& recount) {
  out.name("recount").open('{').member("held", to_string(recount.held));
  if (recount.is_count) out.member("is_count", true);
  if (recount.before) out.member("before", to_string(*recount.before));
  if (recount.after) out.member("after", to_string(*recount.after));
  out.close('}');
}

void write_item(json::Writer& out, const Entry::Item& item) {
  out.member("key", item.key).member("quantity", item.quantity);
  if (implied_row_key(json::from(item.key)) != item.row_key) out.member("row_key", item.row_key);
  if (!item.aliases.empty()) {
    out.name("aliases").open('[');
    for (const RowKey& alias : item.aliases) out.value(alias);
    out.close(']');
  }
  if (!item.row.empty()) out.member("row", item.row);
  if (!item.record_key.empty()) out.member("record_key", item.record_key);
  if (item.data) out.member("data", *item.data);
  if (!item.group.empty()) out.member("group", item.group);
  if (item.added_at) out.member("added_ms", to_ms(*item.added_at));
  if (item.recount) write_recount(out, *item.recount);
}

void write_items(json::Writer& out, const Entry& entry, const std::string& pool) {
  out.name("items").open('[');
  for (std::int64_t place = 0, written = 0; place < std::ssize(entry.items); ++place) {
    if (entry.items[place].pool != pool) continue;
    write_item(out.open('{'), entry.items[place]);
    if (place != written++) out.member("place", place);
    out.close('}');
  }
  out.close(']');
}

void write_changes(json::Writer& out, const Entry& entry, const std::string& pool) {
  out.name("changes").open('[');
  for (const Entry::Change& change : entry.changes) {
    out.open('{').member("id", change.id).member("time_ms", to_ms(change.time));
    if (change.is_release) out.member("is_release", true);
    if (!change.digest.empty()) out.member("digest", change.digest);
    if (change.hold) out.member("hold_ms", change.hold->count());
    out.name("lines").open('[');
    for (const auto& [place, asked, difference] : change.lines) {
      if (entry.items[place].pool == pool)
        out.open('[').value(static_cast<std::int64_t>(place)).value(asked).value(difference).close(']');
    }
    out.close(']').close('}');
  }
  out.close(']');
}

// Reading.

template <class T>
std::optional<T> milliseconds(const json::Object& stored, std::string_view name) {
  const json::Value* member = stored.if_contains(name);
  return member ? std::optional(T(Duration(member->as_int64()))) : std::nullopt;
}

Entry::Recount to_recount(const json::Object& stored) {
  const auto units = [&](std::string_view name) {
    const auto text = json::text_member(stored, name);
    return text ? parse_units(*text) : std::nullopt;
  };
  return {stored.contains("is_count"), units("before"), units("after"), units("held").value()};
}

Entry::Item to_item(const json::Object& stored, const std::string& pool) {
  const auto row_key = json::text_member(stored, "row_key");
  Entry::Item item{.pool = pool,
                   .key = json::to_key(stored.at("key"), "key").value(),
                   .row_key = row_key ? *row_key : implied_row_key(stored.at("key")).value(),
                   .quantity = stored.at("quantity").as_int64(),
                   .row = json::text_member(stored, "row").value_or(""),
                   .record_key = json::text_member(stored, "record_key").value_or(""),
                   .added_at = milliseconds<Time>(stored, "added_ms"),
                   .data = json::text_member(stored, "data"),
                   .group = json::text_member(stored, "group").value_or("")};
  if (const json::Value* aliases = stored.if_contains("aliases")) {
    for (const json::Value& alias : aliases->as_array()) item.aliases.emplace_back(alias.as_string());
  }
  if (const json::Value* recount = stored.if_contains("recount"))
    item.recount = to_recount(recount->as_object());
  return item;
}

// The places of other parts are filled with removed lines, until those parts are read.
void add_items(Entry& entry, const json::Array& items, const std::string& pool) {
  for (std::size_t index = 0; index < items.size(); ++index) {
    const json::Object& stored = items[index].as_object();
    const std::size_t place = stored.contains("place") ? stored.at("place").to_number<std::size_t>() : index;
    if (place >= limits::lines) throw std::runtime_error("a line's place is out of range");
    if (place >= entry.items.size()) entry.items.resize(place + 1);
    entry.items[place] = to_item(stored, pool);
  }
}

// Every part has every change, with its own lines.
void add_changes(Entry& entry, const json::Array& changes) {
  for (std::size_t index = 0; index < changes.size(); ++index) {
    const json::Object& stored = changes[index].as_object();
    if (index == entry.changes.size()) {
      entry.changes.push_back({.id = json::text_member(stored, "id").value(),
                               .time = from_ms(stored.at("time_ms").as_int64()),
                               .is_release = stored.contains("is_release"),
                               .hold = milliseconds<Duration>(stored, "hold_ms"),
                               .digest = json::text_member(stored, "digest").value_or("")});
    }
    auto& lines = entry.changes[index].lines;
    for (const json::Value& line : stored.at("lines").as_array()) {
      lines.push_back({line.at(0).to_number<std::size_t>(), line.at(1).as_int64(), line.at(2).as_int64()});
      if (lines.back().place >= entry.items.size()) throw std::runtime_error("a change names no line");
    }
    std::ranges::sort(lines, {}, &Entry::Change::Line::place);
  }
}

Entry::State to_state(const std::string& name) {
  const auto* const known = std::ranges::find(state_names, name);
  if (known == state_names.end()) throw std::runtime_error("it has the unknown state " + name);
  return static_cast<Entry::State>(known - state_names.begin());
}

// Reads what all parts have alike.
void read_shared(Entry& entry, const StoredPart& part, const json::Object& body) {
  entry.state = to_state(part.state);
  entry.time = milliseconds<Time>(body, "time_ms").value_or(part.time);
  entry.user = json::text_member(body, "user");
  entry.hold = milliseconds<Duration>(body, "hold_ms");
  entry.data = json::text_member(body, "data");
  entry.digest = json::text_member(body, "digest").value_or("");
  entry.created_at = milliseconds<Time>(body, "created_ms");
  entry.confirmed_at =
      body.contains("confirmed_ms") ? milliseconds<Time>(body, "confirmed_ms") : implied_confirmed_at(entry);
  entry.changed_at = milliseconds<Time>(body, "changed_ms").value_or(implied_changed_at(entry));
}

void read_part(Entry& entry, const StoredPart& part) {
  const json::Value value = json::parse(part.body, "its body").value();
  const json::Object& body = value.as_object();
  if (entry.parts.empty()) read_shared(entry, part, body);
  // A caller's claim changes one part only.
  if (entry.is_held() && to_state(part.state) == Entry::State::claimed) entry.state = Entry::State::claimed;
  entry.add_part(part.pool) = {.pool = part.pool,
                               .counted = body.contains("counted"),
                               .event_id = body.contains("event") ? body.at("event").as_int64() : 0,
                               .is_stored = true};
  add_items(entry, body.at("items").as_array(), part.pool);
  if (const json::Value* changes = body.if_contains("changes")) add_changes(entry, changes->as_array());
}

}  // namespace

StoredPart to_stored(const Entry& entry, const Entry::Part& part, std::string_view keeper) {
  const bool shows_time = entry.is_open() || part.pool == keeper;
  json::Writer body;
  body.open('{');
  if (entry.parts.size() > 1) body.member("joint", true);
  write_items(body, entry, part.pool);
  if (entry.user) body.member("user", *entry.user);
  if (entry.hold) body.member("hold_ms", entry.hold->count());
  if (part.counted) body.member("counted", true);
  if (entry.data) body.member("data", *entry.data);
  if (!entry.digest.empty()) body.member("digest", entry.digest);
  if (!shows_time) body.member("time_ms", to_ms(entry.time));
  if (entry.created_at) body.member("created_ms", to_ms(*entry.created_at));
  if (entry.confirmed_at && entry.confirmed_at != implied_confirmed_at(entry))
    body.member("confirmed_ms", to_ms(*entry.confirmed_at));
  if (entry.changed_at != implied_changed_at(entry)) body.member("changed_ms", to_ms(entry.changed_at));
  if (entry.user || entry.is_open()) body.member("event", part.event_id);
  if (!entry.changes.empty()) write_changes(body, entry, part.pool);
  return {.pool = part.pool,
          .state = std::string(state_names.at(static_cast<std::size_t>(entry.state))),
          .time = shows_time ? entry.time : never,
          .body = body.close('}').take()};
}

std::vector<Entry> to_entries(const std::string& id, std::span<const StoredPart> parts) {
  std::vector<Entry> entries;
  std::optional<std::size_t> joint;
  for (const StoredPart& part : parts) {
    const std::size_t index = part.is_joint() && joint ? *joint : entries.size();
    if (part.is_joint()) joint = index;
    if (index == entries.size()) entries.push_back({.id = id});
    read_part(entries[index], part);
  }
  return entries;
}

}  // namespace hotrow::stock
