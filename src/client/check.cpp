#include "redis/check.hpp"

#include <fmt/core.h>

#include "client/bindings.hpp"
#include "client/engine.hpp"
#include "client/guard.hpp"
#include "client/writes.hpp"
#include "config/validate.hpp"
#include "job/binding.hpp"
#include "kafka/kafka.hpp"
#include "redis/client.hpp"
#include "search/check.hpp"
#include "sql/check.hpp"
#include "sql/schema/schema.hpp"
#include "sql/zone.hpp"

namespace hotrow {
namespace {

// Goes on after an error, so that one run reports every section.
class Checkup {
 public:
  explicit Checkup(const Config& config) : config_(config), folder_(config.file.parent_path()) {}
  Checkup(const Checkup&) = delete;
  ~Checkup() {
    if (redis_) redis_->close().get();
    if (loop_) loop_->stop();
  }

  std::vector<Finding> run() {
    if (const auto bad = guard([&] { config::validate(config_); }))
      return {config::to_finding(config_, *bad)};
    if (config_.database) check_database();
    if (config_.redis) check_redis();
    check_search();
    if (config_.kafka) check_kafka();
    check_jobs();
    return std::move(findings_);
  }

 private:
  // `step` returns what to say when all is well.
  template <class Step>
  bool examine(const std::string& subject, const Step& step) {
    const auto bad = guard([&] { findings_.push_back({.subject = subject, .text = step()}); });
    if (bad) findings_.push_back(config::to_finding(config_, *bad));
    return !bad;
  }

  // `step` returns warnings.
  template <class Step>
  void heed(const std::string& subject, const Step& step) {
    const auto bad = guard([&] {
      for (sql::Warning& warning : step()) {
        findings_.push_back({.level = Finding::Level::warning,
                             .subject = config::place_of(config_, subject) + subject,
                             .text = std::move(warning.text),
                             .mend = std::move(warning.mend)});
      }
    });
    if (bad) findings_.push_back(config::to_finding(config_, *bad));
  }

  void check_database() {
    sql::Address address;
    const bool reached = examine("database", [&] {
      address = sql::address_of(*config_.database, folder_);
      connection_ = sql::reach(address);
      codec_ = sql::read_codec(*connection_, address, config_.database->zone);
      return "reached " + address.describe();
    });
    if (!reached) return;
    heed("database.url", [&] { return sql::check_server(*connection_, address); });
    int format = 0;
    const bool usable = examine("database", [&] {
      if (!config_.database->migrate) sql::require_migrated(*connection_);
      format = sql::stored_schema_version(*connection_);
      return format == sql::schema_version ? "hotrow's own tables are up to date"
             : format == 0                 ? "hotrow's own tables will be created when it starts"
                                           : "hotrow's own tables will be upgraded when it starts";
    });
    if (usable) {
      heed("database.url", [&] { return sql::check_own_rights(*connection_); });
      heed("database.url",
           [&] { return sql::check_durability(*connection_, sql::own_writes(*connection_)); });
      check_roles();
    }
    Bindings bindings;
    bool all_fit = check_bindings("stock", config_.stock, &Binder::pool, bindings.pools);
    all_fit &= check_bindings("workflows", config_.workflows, &Binder::workflow, bindings.workflows);
    all_fit &= check_bindings("counters", config_.counters, &Binder::counter, bindings.counters);
    if (all_fit && format > 0) check_stored_state(bindings.declarations());
  }

  void check_roles() {
    heed("database.url", [&] {
      sql::RoleFindings roles = sql::check_roles(*connection_);
      for (std::string& text : roles.expected)
        findings_.push_back({.subject = "database", .text = std::move(text)});
      return std::move(roles.warnings);
    });
  }

  // Whether they all fit their tables.
  template <class Settings, class Bind, class Binding>
  bool check_bindings(std::string_view kind, const std::map<std::string, Settings>& section, Bind bind,
                      std::vector<Binding>& bindings) {
    for (const auto& entry : section) {
      const std::string subject = fmt::format("{}.{}", kind, entry.first);
      const bool fits = examine(subject, [&] {
        const Binder binder{config_, *codec_, [this] { return find_redis(); }};
        bindings.push_back((binder.*bind)(*connection_, entry.first));
        return fmt::format("fits the table \"{}\"", entry.second.table);
      });
      if (!fits) continue;
      heed(subject, [&] { return sql::check_durability(*connection_, writes_of(entry.second)); });
      heed(subject, [&] { return sql::check_rights(*connection_, writes_of(entry.second)); });
    }
    return bindings.size() == section.size();
  }

  void check_stored_state(const std::vector<sql::Declaration>& all) {
    for (const sql::Declaration& declared : all) {
      if (const auto bad = guard([&] { sql::require_same_meaning(*connection_, declared, all); }))
        findings_.push_back(config::to_finding(config_, *bad));
    }
  }

  // Only a counter that has changed asks for it. A check does not start an embedded Redis.
  redis::Client* find_redis() {
    if (!redis_ && config_.redis->url != "embedded") redis_.emplace(loop_.emplace(), *config_.redis, folder_);
    return redis_ ? &*redis_ : nullptr;
  }

  void check_jobs() {
    const Time now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
    for (const auto& entry : config_.jobs) {
      examine("jobs." + entry.first,
              [&] { return job::Binding(config_, entry.first).describe_next_ticks(now); });
    }
  }

  void check_redis() {
    const auto bad = guard([&] {
      Loop loop;
      for (Finding& finding : redis::check(loop, *config_.redis, config_.locks, folder_)) {
        finding.subject = config::place_of(config_, finding.subject) + finding.subject;
        findings_.push_back(std::move(finding));
      }
    });
    if (bad) findings_.push_back(config::to_finding(config_, *bad));
  }

  void check_search() {
    for (const auto& [name, counter] : config_.counters) {
      if (!counter.search) continue;
      const Setting setting = Setting("counters") / name / "search";
      const auto bad = guard(
          [&] { findings_.push_back(search::check(setting, *counter.search, config_.server.deadline)); });
      if (bad) findings_.push_back(config::to_finding(config_, *bad));
    }
  }

  void check_kafka() {
    const auto bad = guard([&] { std::ranges::move(kafka::check(config_), std::back_inserter(findings_)); });
    if (bad) findings_.push_back(config::to_finding(config_, *bad));
  }

  const Config& config_;
  const std::filesystem::path folder_;
  std::unique_ptr<sql::Connection> connection_;
  std::optional<sql::Codec> codec_;
  std::optional<Loop> loop_;
  std::optional<redis::Client> redis_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> check(const Config& config) { return Checkup(config).run(); }

}  // namespace hotrow
