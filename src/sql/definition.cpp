#include "sql/definition.hpp"

#include <algorithm>
#include <set>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "base/json.hpp"
#include "base/time.hpp"

namespace hotrow::sql {
namespace {

std::string to_stored_form(const Definition& definition) {
  json::Object object;
  for (const auto& [name, value] : definition) object[name] = value;
  return json::write(std::move(object));
}

Definition from_stored_form(Row::Cell text) {
  Definition definition;
  if (!text) return definition;
  const json::Value stored = json::parse(*text, "a stored definition").value();
  for (const auto& member : stored.as_object()) definition[member.key()] = member.value().as_string();
  return definition;
}

// "stock/products" is "stock.products" in a config and on the command line.
std::string dotted(const std::string& source) { return boost::replace_first_copy(source, "/", "."); }

std::string describe_changes(const Definition& before, const Definition& after) {
  std::set<std::string> names;
  for (const Definition* definition : {&before, &after}) {
    for (const auto& [name, value] : *definition) names.insert(name);
  }
  names.erase("retired");
  const auto shown = [](const std::string& value) { return value.empty() ? "not set" : '"' + value + '"'; };
  std::vector<std::string> changes;
  for (const std::string& name : names) {
    const std::string was = entry_of(before, name);
    const std::string is = entry_of(after, name);
    if (was != is) changes.push_back(fmt::format("{} was {} and is {}", name, shown(was), shown(is)));
  }
  return fmt::to_string(fmt::join(changes, ", "));
}

void require_unaffected(Connection& connection, const Declaration& declared, const Definition& before) {
  const Source& source = *declared.source;
  if (before.empty() || before == source.definition) return;
  const bool is_in_other_schema = before.contains("schema") && source.definition.contains("schema") &&
                                  before.at("schema") != source.definition.at("schema");
  if (is_in_other_schema) {
    Setting("database.schema")
        .refuse(
            fmt::format(R"(its tables have {} for a table in "{}", not in "{}")", dotted(source.name),
                        before.at("schema"), source.definition.at("schema")),
            fmt::format(
                "give each application a schema of its own; if the table was moved, run `hotrow accept {}`",
                dotted(source.name)));
  }
  const std::string affected = declared.affected(connection, before);
  if (affected.empty()) return;
  Setting(dotted(source.name))
      .refuse(
          fmt::format("its {} would mean something else: {}", affected,
                      describe_changes(before, source.definition)),
          fmt::format("put the settings back until those are gone, or give it a new name; if they are right "
                      "under the new settings, as after renaming a column, run `hotrow accept {}`",
                      dotted(source.name)));
}

bool is_on_same_table(const Definition& a, const Definition& b) {
  const auto is_same = [&](const char* name) { return entry_of(a, name) == entry_of(b, name); };
  return is_same("table") && is_same("column") && !a.contains("retired") && !b.contains("retired");
}

// The stored sources of its kind that `all` lacks, and that are on its table or on one that was not recorded.
std::vector<std::string> former_names(const Source& source, std::span<const Declaration> all,
                                      const std::map<std::string, Definition>& stored) {
  std::vector<std::string> names;
  for (const auto& entry : stored) {
    const auto is_it = [&](const Declaration& other) { return other.source->name == entry.first; };
    const bool is_of_its_kind = entry.first.starts_with(source.name.substr(0, source.name.find('/') + 1));
    const bool may_share_table = entry.second.empty() || is_on_same_table(entry.second, source.definition);
    if (is_of_its_kind && may_share_table && std::ranges::none_of(all, is_it))
      names.push_back(dotted(entry.first));
  }
  return names;
}

void require_compatible(Connection& connection, const Declaration& declared, std::span<const Declaration> all,
                        const std::map<std::string, Definition>& stored) {
  const Source& source = *declared.source;
  if (const auto own = stored.find(source.name); own != stored.end()) {
    require_unaffected(connection, declared, own->second);
    if (own->second.empty() || is_on_same_table(own->second, source.definition)) return;
  }
  const std::vector<std::string> former = former_names(source, all, stored);
  if (former.empty()) return;
  Setting(dotted(source.name))
      .refuse(
          fmt::format(
              "it is new on its table, which may be that of what the database has and this config lacks: {}",
              fmt::join(former, ", ")),
          fmt::format("if it was renamed, run `hotrow rename {0} {1}`; if the old one is finished with, "
                      "`hotrow retire {0}`; to keep both, `hotrow accept {1}`",
                      former.size() == 1 ? former.front() : "OLD", dotted(source.name)));
}

// Gives the source its row if it has none, locks it, and returns its definition.
Definition lock_definition(Connection& connection, const std::string& source) {
  const Dialect& dialect = connection.dialect();
  Definition definition;
  Pipeline pipeline;
  pipeline.add(fmt::format("INSERT INTO {} (name, last_id) VALUES ({}, 0){}", dialect.own("source"),
                           dialect.text(source), dialect.on_conflict("name", "")));
  pipeline.add(fmt::format("SELECT definition FROM {} WHERE name = {}{}", dialect.own("source"),
                           dialect.text(source), dialect.lock(Lock::wait)),
               [&](Row row) { definition = from_stored_form(row[0]); });
  connection.run(std::move(pipeline));
  return definition;
}

void write_definition(Connection& connection, const std::string& source, const Definition& definition) {
  const Dialect& dialect = connection.dialect();
  connection.run(fmt::format("UPDATE {} SET definition = {} WHERE name = {}", dialect.own("source"),
                             dialect.text(to_stored_form(definition)), dialect.text(source)));
}

void redefine(Connection& connection, const Declaration& declared, const Definition& before) {
  if (before == declared.source->definition) return;
  declared.adopt(connection, before);
  write_definition(connection, declared.source->name, declared.source->definition);
}

// Batches lock a workflow's row before those of its pools, which they lock by name.
auto lock_order(const Declaration* declared) {
  const std::string& name = declared->source->name;
  return std::pair(!name.starts_with("workflows/"), name);
}

}  // namespace

std::string entry_of(const Definition& definition, const std::string& name) {
  const auto entry = definition.find(name);
  return entry == definition.end() ? "" : entry->second;
}

Source::Source(std::string_view kind, std::string_view own_name, Definition settings)
    : name(fmt::format("{}/{}", kind, own_name)), definition(std::move(settings)) {
  std::erase_if(definition, [](const auto& entry) { return entry.second.empty(); });
  stored_form = to_stored_form(definition);
}

std::map<std::string, Definition> read_definitions(Connection& connection) {
  std::map<std::string, Definition> stored;
  // A config is validated before the tables are upgraded, when this one may have only its first two columns.
  connection.run("SELECT * FROM " + connection.dialect().own("source"), [&](Row row) {
    stored[row.text(0)] = from_stored_form(row.size() > 2 ? row[2] : std::nullopt);
  });
  return stored;
}

void require_same_meaning(Connection& connection, const Declaration& declared,
                          std::span<const Declaration> all) {
  require_compatible(connection, declared, all, read_definitions(connection));
}

// A config that has not changed locks nothing, so it starts even while another instance has a row.
void store_definitions(Connection& connection, std::span<const Declaration> all) {
  if (all.empty()) return;
  const std::map<std::string, Definition> stored = read_definitions(connection);
  std::vector<const Declaration*> changed;
  for (const Declaration& declared : all) {
    require_compatible(connection, declared, all, stored);
    const auto own = stored.find(declared.source->name);
    if (own == stored.end() || own->second != declared.source->definition) changed.push_back(&declared);
  }
  if (changed.empty()) return;
  std::ranges::sort(changed, {}, lock_order);
  connection.begin(definition_timeouts);
  for (const Declaration* declared : changed) {
    const Definition before = lock_definition(connection, declared->source->name);
    require_unaffected(connection, *declared, before);  // a running instance may have stored more by now
    redefine(connection, *declared, before);
  }
  connection.commit();
}

void accept_definition(Connection& connection, const Declaration& declared) {
  connection.begin(definition_timeouts);
  redefine(connection, declared, lock_definition(connection, declared.source->name));
  connection.commit();
}

void replace_definition(Connection& connection, const Source& before, const Declaration& declared) {
  if (before.definition == declared.source->definition) return;
  connection.begin(definition_timeouts);
  const Definition stored = lock_definition(connection, before.name);
  if (stored != before.definition && stored != declared.source->definition)
    throw Failure(Failure::Kind::invalid, "another config has defined it otherwise");
  require_unaffected(connection, declared, stored);
  redefine(connection, declared, stored);
  connection.commit();
}

void retire_definition(Connection& connection, const std::string& source) {
  Definition definition = lock_definition(connection, source);
  definition["retired"] = "true";
  write_definition(connection, source, definition);
}

void SourceLock::lock(Pipeline& pipeline) {
  pipeline.add(fmt::format("SELECT last_id, {}, definition FROM {} WHERE name = {}{}", dialect_.now_ms(),
                           dialect_.own("source"), dialect_.text(source_.name), dialect_.lock(Lock::wait)),
               [this, asked = std::chrono::steady_clock::now()](Row row) {
                 lock_time_ = std::chrono::steady_clock::now() - asked;
                 last_event_id_ = row.integer(0);
                 if (row[2] == source_.stored_form) now_ = from_ms(row.integer(1));
               });
  if (dialect_.engine() != Engine::mysql) return;
  pipeline.statements.back().lock_in_cluster =
      fmt::format("UPDATE {} SET lock_count = lock_count + 1 WHERE name = {}", dialect_.own("source"),
                  dialect_.text(source_.name));
}

Time SourceLock::now() const {
  if (now_) return *now_;
  throw Failure(Failure::Kind::invalid,
                fmt::format("{} has been renamed, retired or defined otherwise since this instance started: "
                            "restart it with the current config",
                            dotted(source_.name)));
}

}  // namespace hotrow::sql
