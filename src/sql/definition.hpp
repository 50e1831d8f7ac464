// What each pool, workflow and counter was made under, kept in hotrow_source. Stored state such as a hold has
// its meaning only under the settings that wrote it, so a config that would read it otherwise is refused.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "base/setting.hpp"
#include "sql/connection.hpp"

namespace hotrow::sql {

// The settings on which stored state depends, by name. It has "table", as Table::identity has it, and for a
// workflow or a counter "column". By those two a source that was renamed is recognised.
using Definition = std::map<std::string, std::string>;

// For a transaction that changes a source's row. Other instances' batches have that row meanwhile.
inline constexpr Timeouts definition_timeouts{.lock_wait = std::chrono::seconds(60),
                                              .idle = std::chrono::seconds(60)};

// The entry, or an empty string.
std::string entry_of(const Definition& definition, const std::string& name);

// A pool, a workflow or a counter, as this instance's config defines it.
struct Source {
  // `kind` is its section of the config: "stock", "workflows" or "counters".
  Source(std::string_view kind, std::string_view own_name, Definition settings);

  std::string name;  // such as "stock/products"
  Definition definition;
  std::string stored_form;  // of the definition
};

// A source, with what only its feature knows. Both functions block, and throw Failure.
struct Declaration {
  const Source* source = nullptr;
  // What is stored and would mean something else than it did under `before`, such as "open holds". Empty if
  // nothing would.
  std::function<std::string(Connection&, const Definition& before)> affected;
  // Brings stored state in line with a definition that is new or has changed, in the transaction that stores
  // it. `before` is empty if there was none.
  std::function<void(Connection&, const Definition& before)> adopt;
};

// By source. A definition is empty if no instance has served the source since format 1.
std::map<std::string, Definition> read_definitions(Connection& connection);

// Throws BadSetting if the source's stored state would change its meaning, or if it is new and on the table
// of a stored source that is not among `all`. It changes nothing.
void require_same_meaning(Connection& connection, const Declaration& declared,
                          std::span<const Declaration> all);

// Stores the definitions of a whole config, or throws BadSetting and stores none.
void store_definitions(Connection& connection, std::span<const Declaration> all);

// Stores a definition whatever was there, since its user says that stored state is right under it.
void accept_definition(Connection& connection, const Declaration& declared);

// For a running instance, whose catalog has changed. Throws Failure if another config has taken over since
// `before`, and BadSetting as store_definitions() does.
void replace_definition(Connection& connection, const Source& before, const Declaration& declared);

// Says that no config has the source any more, so that another may take its table. Its state stays.
// It is for a transaction that has begun, and leaves the source's row locked.
void retire_definition(Connection& connection, const std::string& source);

// One transaction's lock on a source's row, which lets one of its transactions run at a time.
class SourceLock {
 public:
  SourceLock(const Dialect& dialect, const Source& source) : dialect_(dialect), source_(source) {}

  // Locks the row and reads the database's clock.
  void lock(Pipeline& pipeline);

  // These are for once that trip has run. now() throws Failure if the source has been renamed, retired or
  // defined otherwise since this instance started, so call it before deciding anything.
  Time now() const;
  std::int64_t last_event_id() const { return last_event_id_; }
  std::chrono::steady_clock::duration lock_time() const { return lock_time_; }

 private:
  const Dialect& dialect_;
  const Source& source_;
  std::int64_t last_event_id_ = 0;
  std::optional<Time> now_;
  std::chrono::steady_clock::duration lock_time_{};
};

}  // namespace hotrow::sql
