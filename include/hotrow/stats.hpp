// What a client can say of its own work and of its stores. /metrics and the dashboard are made from this.
//
// A source is a pool, a workflow, a counter, a room, a rate limit or the locks. Its name is "stock/NAME",
// "workflows/NAME", "counters/NAME", "rooms/NAME", "limits/NAME" or "locks".
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "hotrow/event.hpp"
#include "hotrow/job.hpp"
#include "hotrow/lock.hpp"
#include "hotrow/room.hpp"
#include "hotrow/units.hpp"

namespace hotrow {

// Values, each counted under the first bound that it does not exceed.
struct Distribution {
  std::vector<double> bounds;         // ascending
  std::vector<std::uint64_t> counts;  // one for each bound, and a last one for the values above them all
  double sum = 0;
};

// A key that requests often name. Its count is never too high, and is exact unless many keys are in use.
struct HotKey {
  std::string key;  // in its canonical spelling; a composite key is a JSON array of strings
  std::uint64_t requests = 0;
};

// What Client::activity() includes besides the totals.
struct ActivityQuery {
  // Takes the keys counted since they were last taken, and restarts the count. Let only one caller do that.
  bool take_hot_keys = false;
};

// What this instance has done since it opened. It comes from memory, and no store is asked.
struct Activity {
  // The batches of one source. A batch is one transaction or one round trip.
  struct Batches {
    Distribution sizes;  // in requests
    Distribution seconds;
    std::size_t queued = 0;  // requests that wait for the next batch
  };
  // The orders that a pool reads from Kafka.
  struct Intake {
    std::string topic;
    std::uint64_t orders = 0;  // read so far
    std::int64_t lag = 0;      // messages not yet decided, in this instance's partitions
  };
  // Requests that have waited for over a second, or have lately failed for want of the database.
  struct Trouble {
    Time since;
    std::string reason;  // for people
  };
  struct Source {
    std::optional<Batches> batches;  // none for the locks
    std::optional<Trouble> trouble;
    std::optional<Intake> intake;
    std::vector<HotKey> hot_keys;  // in no order; empty unless they were asked for
  };
  // Work that no caller waits for, such as the expiry of holds.
  struct Task {
    std::string source;
    std::string name;
    bool is_failing = false;  // its last run failed
    std::uint64_t failures = 0;
  };

  std::map<std::string, Source> sources;  // by name
  std::vector<Task> tasks;
};

// Whether each store answers. A store that the config lacks has no value.
struct StoreStatus {
  // Whether callers should be sent to this instance. The database decides, or Redis if there is none.
  bool can_serve() const { return database.value_or(redis.value_or(true)); }

  std::optional<bool> database;
  std::optional<bool> redis;
};

// What Client::stats() reads.
struct StatsQuery {
  StatsQuery() = default;  // not an aggregate, which g++ 12 would miscompile inside a co_await

  // Turn off a store that is known to be down, so that the call does not wait for it.
  bool database = true;
  bool redis = true;
  // Sources whose figures are not to be read from the database, as when they have lately been slow.
  std::set<std::string> skipped;
  // By source, the keys to report on, spelled as in HotKey: a pool's rows, or the names of locks. A key that
  // is not valid for its source is skipped.
  std::map<std::string, std::vector<std::string>> keys;
  // How many rows to list for each pool: those of `keys`, and then the table's first ones.
  std::size_t rows = 8;
};

// One sample, named as Prometheus names it: a counter if the name ends in _total, and otherwise a gauge.
struct Metric {
  std::string name;
  std::string help;
  std::vector<std::pair<std::string, std::string>> labels;
  double value = 0;
};

// What the stores hold, which is the same for every instance. A figure that could not be read is left out.
// Each read has two seconds, and one that is blocked costs only its own figures.
struct Stats {
  struct PoolSummary {
    struct Row {
      std::string key;                 // spelled as in HotKey
      std::optional<Units> available;  // none when unlimited
      std::string included;            // the pool's `include` columns as a JSON object, or empty
    };

    std::optional<std::int64_t> holds;
    std::vector<Row> rows;
  };
  struct CounterSummary {
    std::optional<std::int64_t> pending;   // keys whose count waits in Redis for a flush
    std::optional<std::int64_t> deferred;  // rows that were locked, or rejected their count
    std::optional<std::int64_t> dropped;   // counts, ever
  };
  // A read of the database that has failed, as when the source's table is locked.
  struct Failure {
    std::string reason;    // for people
    bool is_late = false;  // it has used up its time
    Duration took{};
  };

  std::vector<Metric> metrics;              // of every feature, sorted by name and labels
  std::map<std::string, Failure> failures;  // by source, or "jobs"

  std::map<std::string, PoolSummary> pools;              // by the name in the config
  std::map<std::string, CounterSummary> counters;        // by the name in the config
  std::map<std::string, RoomStatus> rooms;               // by the name in the config
  std::map<std::string, std::vector<Backlog>> backlogs;  // by source, for those that publish to Kafka
  std::map<std::string, LockStatus> locks;               // those that the query named
  std::vector<JobStatus> jobs;
};

}  // namespace hotrow
