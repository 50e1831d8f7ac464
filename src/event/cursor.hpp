#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "hotrow/config.hpp"
#include "sql/connection.hpp"

namespace hotrow::event {

// The distinct topics that the source publishes to.
std::set<std::string> topics_of(const SourceConfig& config);

// Gives each topic that the source publishes to a cursor, which from then on keeps events from being deleted.
void register_cursors(sql::Connection& connection, const std::string& source, const SourceConfig& config);

// One instance's claim on a row of hotrow_relay: how far a source has been relayed to a topic, and by whom.
// Its methods block, and throw sql::Failure.
class Cursor {
 public:
  static constexpr Duration lease = std::chrono::seconds(3);

  // Kafka has acknowledged the events up to `relayed`, whose time is `time`, going on from the stored
  // position `from`. It only counts while the database still has both, which a restore may have undone.
  struct Progress {
    std::int64_t from = 0;
    std::int64_t relayed = 0;
    Time time;
  };

  Cursor(const sql::Dialect& dialect, const std::string& source, const std::string& topic);

  // Raises the cursor, and takes or renews the lease unless another instance has it. If it is ours, returns
  // the cursor, which is never past the source's last event.
  std::optional<std::int64_t> acquire(sql::Connection& connection, const Progress& progress) const;
  // Raises the cursor, and lets another instance take over at once.
  void release(sql::Connection& connection, const Progress& progress) const;

 private:
  void raise(sql::Pipeline& pipeline, const Progress& progress) const;
  void restart(sql::Connection& connection, std::int64_t position) const;

  sql::Dialect dialect_;
  std::string source_;  // a literal
  std::string table_;
  std::string row_;     // a condition
  std::string holder_;  // a literal
};

}  // namespace hotrow::event
