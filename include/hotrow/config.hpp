// The settings of hotrow.toml as structs; docs/configuration.md explains each. An empty string is "not set".
//
// They are plain values, which any thread may copy. Nothing is checked until load_config() or Client::open(),
// which fail as `invalid_config`. A client keeps its own copy, so later changes do not reach it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "hotrow/result.hpp"

namespace hotrow {

// A value for one of your columns. A string such as ":now" is filled in when the row is written.
using Value = std::variant<bool, std::int64_t, double, std::string>;
// By column.
using Values = std::map<std::string, Value>;

// A duration with no end, for the settings and options that allow one.
inline constexpr Duration forever = Duration::max();

// What the holder of an API key may do. Each role includes those before it.
enum class Role {
  read,   // GET, and the dashboard
  write,  // what applications do
  admin,  // restock, adjust, flush, and a job's run, pause and resume
};

// [server]: the HTTP listener, and the deadline of every call.
struct ServerConfig {
  // [server.keys.NAME]
  struct ApiKey {
    std::string key;
    Role role = Role::read;
  };
  // PEM files.
  struct Tls {
    std::string certificate;  // with its chain
    std::string key;
  };

  // Whether a request must bring an API key.
  bool has_keys() const { return !api_key.empty() || !keys.empty(); }

  std::string listen = "127.0.0.1:7411";
  std::string api_key;  // an admin's
  std::map<std::string, ApiKey> keys;
  Duration deadline = std::chrono::seconds(10);  // for every call, from C++ too
  Duration idle_timeout = std::chrono::seconds(75);
  Duration transfer_timeout = std::chrono::seconds(30);
  Duration slow_request = std::chrono::seconds(1);  // a request that takes longer is logged
  std::optional<Tls> tls;
};

// What the names of hotrow's own tables start with.
inline constexpr const char* default_table_prefix = "hotrow_";

// [database]: MySQL, MariaDB, PostgreSQL or SQLite.
struct DatabaseConfig {
  // The least that `max_connections` may be.
  static constexpr int fewest_connections = 8;

  std::string url;
  std::string zone;  // if empty, the URL's, or UTC where the server is on UTC
  bool migrate = true;
  std::string schema;                               // of hotrow's own tables
  std::string table_prefix = default_table_prefix;  // of hotrow's own tables; only C++ can set it
  int max_connections = 64;                         // of one client; each is opened when it is needed
};

// [redis]: what locks, counters and gates need.
struct RedisConfig {
  bool operator==(const RedisConfig&) const = default;

  std::string url;
  std::string prefix = "hotrow:";
  int replicas = 0;
};

// [locks]: whether locks share their keys with Redisson, so that the two exclude each other.
struct LocksConfig {
  bool operator==(const LocksConfig&) const = default;

  bool redisson = false;
};

// [kafka]: what `publish` and `intake` need.
struct KafkaConfig {
  std::string brokers;
  std::map<std::string, std::string> properties;  // librdkafka's
};

// One Kafka topic to which a pool's or a workflow's events are relayed.
struct PublishConfig {
  bool operator==(const PublishConfig&) const = default;

  std::string topic;
  std::vector<std::string> types;
  std::map<std::string, std::string> headers;
  Values per_line;  // when empty, CloudEvents are sent
};

// A Kafka topic from which a pool takes orders.
struct IntakeConfig {
  bool operator==(const IntakeConfig&) const = default;

  std::string topic;
  std::string group;
  // JSON pointers: into the message, and for `key`, `quantity` and `pool` into each of its items.
  std::string id;
  std::string user;
  std::string items;
  std::vector<std::string> key;
  std::string quantity;
  std::string pool;
  std::string data;     // in each item: the line's own data
  std::string release;  // in the message: if it is there and not null or false, the message releases its id
};

// What pools and workflows both have: a table whose rows hotrow changes, and events about that.
struct SourceConfig {
  bool operator==(const SourceConfig&) const = default;

  std::string table;
  std::vector<std::string> key;
  std::string where;
  std::string touch;
  std::string version;
  std::vector<std::string> include;
  Duration retain_events = std::chrono::days(7);
  std::vector<PublishConfig> publish;
};

// [stock.NAME]: a pool, whose units are counted in the rows of your table.
struct StockConfig : SourceConfig {
  bool operator==(const StockConfig&) const = default;

  // A column that hotrow sets as a row sells out, and as it has units again.
  struct Status {
    bool operator==(const Status&) const = default;

    std::string column;
    Value available;
    Value sold_out;
    std::optional<Value> held;  // for a pool in which each row is one unit
  };
  // Lets a line ask for any rows that have some values in the columns `by`.
  struct Any {
    bool operator==(const Any&) const = default;

    std::vector<std::string> by;
    std::vector<std::string> order;  // columns, each of which may end with " DESC"
  };
  // A table of yours into which hotrow inserts a row for each line that is reserved.
  struct Record {
    bool operator==(const Record&) const = default;

    std::string table;
    Values values;
    bool keep_on_release = false;
  };

  // At most one of three shapes: remaining; on_hand with held; used with capacity.
  std::string remaining;
  std::string on_hand;
  std::string held;
  std::string used;
  std::string capacity;

  std::string opens_at;
  std::string closes_at;
  std::optional<std::variant<std::int64_t, std::string>> per_user;  // a number or a column
  std::string sold;
  std::optional<Status> status;
  std::optional<Record> record;
  bool gate = false;
  Duration retain = forever;
  std::optional<IntakeConfig> intake;

  // Your own SQL. Without a shape, `available` needs `write`.
  std::string available;
  std::string available_to_user;
  std::vector<std::string> write;

  std::optional<Any> any;
  std::string per_user_across;
  std::string room;  // whose ticket an order needs

  // Whether it has one of the three shapes.
  bool has_counts() const { return !remaining.empty() || !on_hand.empty() || !used.empty(); }
  // Whether each row is one unit, such as a seat, and `status` says who has it.
  bool has_single_units() const {
    return status && !has_counts() && (status->held || available.empty() || write.empty());
  }
};

// [counters.NAME]: a column whose adds gather in Redis and are flushed to SQL.
struct CounterConfig {
  bool operator==(const CounterConfig&) const = default;

  // A field of a search index to which the counts are copied.
  struct Search {
    bool operator==(const Search&) const = default;

    std::string url;
    std::string index;
    std::string field;
    std::map<std::string, std::string> headers;
  };

  // A table of yours that has a row for each user's mark, with `once_per = "forever"`.
  struct Record {
    bool operator==(const Record&) const = default;

    std::string table;
    Values values;
  };

  std::string table;
  std::vector<std::string> key;
  std::string column;
  Duration flush_every = std::chrono::seconds(1);
  std::optional<Duration> once_per;  // may be `forever`
  std::optional<std::int64_t> floor;
  std::optional<Values> create;
  std::optional<Search> search;
  std::optional<Record> record;
};

// [workflows.NAME]: the states of a column, and the actions that move a row between them.
struct WorkflowConfig : SourceConfig {
  bool operator==(const WorkflowConfig&) const = default;

  // What an action does to the row's reservation in a pool, in the same transaction.
  struct StockStep {
    bool operator==(const StockStep&) const = default;

    enum class Action { confirm, release };

    std::string pool;
    Action action = Action::release;
  };
  // A transition from any of the states `from` to the state `to`.
  struct Action {
    bool operator==(const Action&) const = default;

    std::vector<std::string> from;
    std::string to;
    std::string where;
    Values set;
    std::optional<StockStep> stock;
    bool on_expiry = false;  // hotrow applies it when the row's hold expires
  };

  std::string column;
  Values states;  // name to stored value; when empty, the name is the stored value
  std::map<std::string, Action> actions;
};

// [rooms.NAME]: a waiting room, which lets buyers through in order.
struct RoomConfig {
  std::int64_t rate = 0;                     // admitted each second
  std::int64_t capacity = 0;                 // inside at once
  Duration pass = std::chrono::minutes(10);  // how long one may stay
  std::optional<Time> opens_at;              // those who come earlier are shuffled
  std::int64_t max_waiting = 2'000'000;
};

// [limits.NAME]: a rate limit for each key.
struct LimitConfig {
  std::int64_t rate = 0;
  Duration per = std::chrono::seconds(1);
  std::optional<std::int64_t> burst;  // the most that pass at once; if none, `rate`
};

// [jobs.NAME]: work that one of the instances runs on a schedule, or for each task that is enqueued.
struct JobConfig {
  // At most one of two schedules.
  std::string cron;
  std::optional<Duration> every;
  std::string zone = "UTC";

  // One of four handlers.
  std::string post;
  std::string sql;
  std::string type;     // a name in Config::job_handlers
  bool worker = false;  // clients claim its runs

  std::optional<std::string> payload;  // JSON text
  std::map<std::string, std::string> headers;
  Duration timeout = std::chrono::minutes(10);
  int retries = 0;
  Duration backoff = std::chrono::seconds(1);  // before the first retry; it then doubles
  Duration lease = std::chrono::seconds(10);   // how long a dead instance keeps a tick from the others
  int history = 1000;                          // runs kept
  int concurrency = 16;                        // tasks that one instance runs at once
  Duration retain = std::chrono::days(7);      // how long a finished task is kept
};

struct JobContext;
// Runs on a thread of its own, so it may block. It fails by throwing. It must not close its own client.
using JobHandler = std::function<void(const JobContext&)>;

// All settings of one client. The keys of the maps are the names by which calls ask for them.
struct Config {
  ServerConfig server;
  std::optional<DatabaseConfig> database;
  std::optional<RedisConfig> redis;
  LocksConfig locks;
  std::optional<KafkaConfig> kafka;
  std::map<std::string, StockConfig> stock;
  std::map<std::string, CounterConfig> counters;
  std::map<std::string, WorkflowConfig> workflows;
  std::map<std::string, JobConfig> jobs;
  std::map<std::string, RoomConfig> rooms;
  std::map<std::string, LimitConfig> limits;
  std::map<std::string, JobHandler> job_handlers;  // by type; only C++ can set them
  // Allows Client::advance() and Client::forget(), on a database that is used for nothing but tests.
  bool testing = false;

  // Set by load_config. Relative paths start at the file's folder, and messages give a setting's line.
  std::filesystem::path file;
  std::map<std::string, int> lines;  // by dotted name, such as "stock.products.key"
};

// Reads a TOML file. It blocks, and any thread may call it. An error is `invalid_config`, with the line, the
// cause and a suggested fix.
Result<Config> load_config(const std::filesystem::path& file);

}  // namespace hotrow
