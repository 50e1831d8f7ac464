#include "hotrow/check.hpp"

#include <tuple>

#include <fmt/core.h>

#include "client/features.hpp"
#include "config/validate.hpp"
#include "redis/check.hpp"
#include "redis/client.hpp"
#include "sql/check.hpp"
#include "sql/schema/schema.hpp"
#include "sql/zone.hpp"

namespace hotrow {
namespace {

// One run of `hotrow check`: the database with each source, then Redis, and then each feature's own checks.
class ConfigCheck {
 public:
  explicit ConfigCheck(const Config& config)
      : config_(config), folder_(config.file.parent_path()), features_(config), findings_(config) {}
  ConfigCheck(const ConfigCheck&) = delete;
  ~ConfigCheck() {
    if (redis_) std::ignore = redis_->close().get();
    if (loop_) loop_->stop();
  }

  std::vector<Finding> run() {
    if (!findings_.run([&] { config::validate(config_); })) return findings_.take();
    if (config_.database) check_database();
    if (config_.redis) check_redis();
    for (const auto& feature : features_.all()) feature->check(findings_);
    return findings_.take();
  }

 private:
  void check_database() {
    sql::Address address;
    const bool reached = findings_.expect("database", [&] {
      address = sql::address_of(*config_.database, folder_);
      connection_ = sql::reach(address);
      codec_ = sql::read_codec(*connection_, address, config_.database->zone);
      return "reached " + address.describe();
    });
    if (!reached) return;
    findings_.warn("database.url", [&] { return sql::check_server(*connection_, address); });
    int format = 0;
    const bool usable = findings_.expect("database", [&] {
      if (!config_.database->migrate) sql::require_migrated(*connection_);
      format = sql::stored_schema_version(*connection_);
      return format == sql::schema_version ? "hotrow's own tables are up to date"
             : format == 0                 ? "hotrow's own tables will be created when it starts"
                                           : "hotrow's own tables will be upgraded when it starts";
    });
    if (usable) check_own_tables(features_.schema());
    bool all_fit = true;
    for (SourceFeature* feature : features_.with_sources()) {
      for (const std::string& name : feature->names()) all_fit &= check_source(*feature, name);
    }
    if (!all_fit || format == 0) return;
    for (const sql::Declaration& declared : declarations_)
      findings_.run([&] { sql::require_same_meaning(*connection_, declared, declarations_); });
  }

  void check_own_tables(const sql::Schema& schema) {
    findings_.warn("database.url", [&] { return sql::check_own_rights(*connection_, schema); });
    findings_.warn("database.url", [&] {
      return sql::check_durability(*connection_, sql::own_writes(*connection_, schema));
    });
    findings_.warn("database.url", [&] {
      sql::RoleFindings roles = sql::check_roles(*connection_, schema);
      for (std::string& text : roles.expected)
        findings_.add({.subject = "database", .text = std::move(text)});
      return std::move(roles.warnings);
    });
  }

  // Returns whether the source fits its table.
  bool check_source(SourceFeature& feature, const std::string& name) {
    const std::string subject = fmt::format("{}.{}", feature.kind, name);
    const std::vector<sql::Writes> writes = feature.writes(name);
    HOTROW_ASSERT(!writes.empty());
    const bool fits = findings_.expect(subject, [&] {
      const BindContext tables{*connection_, *codec_, [this] { return find_redis(); }};
      declarations_.push_back(feature.bind_source(tables, name));
      return fmt::format("fits the table \"{}\"", writes.front().table);
    });
    if (!fits) return false;
    findings_.warn(subject, [&] { return sql::check_durability(*connection_, writes); });
    findings_.warn(subject, [&] { return sql::check_rights(*connection_, writes); });
    return true;
  }

  // Only a counter that has changed asks for it. A check does not start an embedded Redis.
  redis::Client* find_redis() {
    if (!redis_ && config_.redis->url != "embedded") redis_.emplace(loop_.emplace(), *config_.redis, folder_);
    return redis_ ? &*redis_ : nullptr;
  }

  void check_redis() {
    findings_.run([&] {
      Loop loop;
      for (Finding& finding : redis::check(loop, *config_.redis, config_.locks, folder_)) {
        finding.subject = config::place_of(config_, finding.subject) + finding.subject;
        findings_.add(std::move(finding));
      }
    });
  }

  const Config& config_;
  const std::filesystem::path folder_;
  std::unique_ptr<sql::Connection> connection_;
  std::optional<sql::Codec> codec_;
  std::optional<Loop> loop_;
  std::optional<redis::Client> redis_;
  Features features_;
  std::vector<sql::Declaration> declarations_;  // of the sources that fit
  Findings findings_;
};

}  // namespace

std::vector<Finding> check(const Config& config) { return ConfigCheck(config).run(); }

}  // namespace hotrow
