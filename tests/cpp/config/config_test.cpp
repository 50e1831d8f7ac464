#include "hotrow/config.hpp"

#include <cstdlib>
#include <fstream>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "config/validate.hpp"

namespace hotrow {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Result<Config> load_text(const std::string& text) {
  const auto file = std::filesystem::temp_directory_path() / (random_hex(8) + ".toml");
  std::ofstream(file, std::ios::binary) << text;
  auto loaded = load_config(file);
  std::filesystem::remove(file);
  return loaded;
}

std::string refusal_of(const std::string& text) {
  const auto loaded = load_text(text);
  if (loaded) return "accepted";
  EXPECT_EQ(loaded.error().code, Code::invalid_config);
  return loaded.error().detail;
}

std::string database_url(const std::string& written) {
  return load_text("database.url = '" + written + "'").value().database->url;
}

// Two lines, and then four each.
const std::string context = "database.url = 'sqlite:x.db'\nredis.url = 'embedded'\n";
const std::string shapeless = context + "[stock.p]\ntable = 't'\nkey = 'id'\n\n";
const std::string pool = context + "[stock.p]\ntable = 't'\nkey = 'id'\nremaining = 'n'\n";
const std::string counter = context + "[counters.c]\ntable = 't'\nkey = 'id'\ncolumn = 'n'\n";
const std::string workflow = context + "[workflows.w]\ntable = 't'\nkey = 'id'\ncolumn = 's'\n";

TEST(Config, ReadsTheServerAndTheStores) {
  const Config config = load_text(R"(
    server = { listen = "[::1]:80", api_key = "k", deadline = "250ms", idle_timeout = "2m", transfer_timeout = "3s" }
    database = { url = "sqlite:shop.db", zone = "Asia/Seoul", migrate = false, max_connections = 8 }
    redis = { url = "redis://r", prefix = "shop:", replicas = 2 })")
                            .value();
  EXPECT_EQ(config.server.listen, "[::1]:80");
  EXPECT_EQ(config.server.api_key, "k");
  EXPECT_EQ(config.server.deadline, 250ms);
  EXPECT_EQ(config.server.idle_timeout, 2min);
  EXPECT_EQ(config.server.transfer_timeout, 3s);
  EXPECT_EQ(config.database->url, "sqlite:shop.db");
  EXPECT_EQ(config.database->zone, "Asia/Seoul");
  EXPECT_FALSE(config.database->migrate);
  EXPECT_EQ(config.database->max_connections, 8);
  EXPECT_EQ(config.redis->url, "redis://r");
  EXPECT_EQ(config.redis->prefix, "shop:");
  EXPECT_EQ(config.redis->replicas, 2);
  EXPECT_EQ(config.lines.at("redis.prefix"), 4);
  EXPECT_TRUE(config.file.is_absolute());
}

TEST(Config, ReadsEverySettingOfAPool) {
  const Config config = load_text(context + R"(
    [stock.p]
    table = "coupon"
    key = ["store_id", "sku"]
    used = "issued"
    capacity = "total"
    where = "deleted_at IS NULL"
    opens_at = "starts"
    closes_at = "ends"
    per_user = "each"
    sold = "sales"
    touch = "updated_at"
    version = "v"
    status = { column = "state", available = "OPEN", sold_out = 0 }
    include = ["name", "price"]
    record = { table = "issue", values = { user_id = ":user", fee = 1.5, new = true }, on_release = "keep" }
    gate = true
    retain = "90d"
    retain_events = "forever"
    [stock.q]
    table = "t"
    key = "id"
    on_hand = "stock"
    held = "locked"
    per_user = 2)")
                            .value();
  const StockConfig& p = config.stock.at("p");
  EXPECT_THAT(p.key, ElementsAre("store_id", "sku"));
  EXPECT_THAT((std::vector{p.table, p.used, p.capacity, p.where, p.opens_at, p.closes_at, p.sold, p.touch,
                           p.version, p.status->column, p.record->table}),
              ElementsAre("coupon", "issued", "total", "deleted_at IS NULL", "starts", "ends", "sales",
                          "updated_at", "v", "state", "issue"));
  EXPECT_EQ(std::get<std::string>(*p.per_user), "each");
  EXPECT_EQ(p.status->available, Value("OPEN"));
  EXPECT_EQ(p.status->sold_out, Value(0));
  EXPECT_THAT(p.include, ElementsAre("name", "price"));
  EXPECT_EQ(p.record->values, (Values{{"user_id", ":user"}, {"fee", 1.5}, {"new", true}}));
  EXPECT_TRUE(p.record->keep_on_release && p.gate);
  EXPECT_EQ(p.retain, std::chrono::days(90));
  EXPECT_EQ(p.retain_events, forever);

  const StockConfig& q = config.stock.at("q");
  EXPECT_THAT((std::vector{q.key.at(0), q.on_hand, q.held}), ElementsAre("id", "stock", "locked"));
  EXPECT_EQ(std::get<std::int64_t>(*q.per_user), 2);
  EXPECT_EQ(q.retain, forever);
}

TEST(Config, ReadsEverySettingOfACounter) {
  const auto loaded =
      load_text(counter + "flush_every = '1h'\nonce_per = 'forever'\nfloor = -1\ncreate = {}");
  const CounterConfig& c = loaded.value().counters.at("c");
  EXPECT_EQ(c.column, "n");
  EXPECT_EQ(c.flush_every, 1h);
  EXPECT_EQ(c.once_per, forever);
  EXPECT_EQ(c.floor, -1);
  EXPECT_EQ(c.create, Values());
}

TEST(Config, ReadsEverySettingOfAWorkflow) {
  const auto loaded = load_text(pool + workflow.substr(context.size()) + R"(
    states = { placed = 0, paid = 1 }
    [workflows.w.actions.pay]
    from = "placed"
    to = "paid"
    where = "total > 0"
    set = { paid_at = ":now" }
    stock = { pool = "p", action = "confirm" })");
  const WorkflowConfig& w = loaded.value().workflows.at("w");
  EXPECT_EQ(w.states, (Values{{"placed", 0}, {"paid", 1}}));
  const WorkflowConfig::Action& pay = w.actions.at("pay");
  EXPECT_THAT((std::vector{w.column, pay.from.at(0), pay.to, pay.where, pay.stock->pool}),
              ElementsAre("s", "placed", "paid", "total > 0", "p"));
  EXPECT_EQ(pay.set, (Values{{"paid_at", ":now"}}));
  EXPECT_EQ(pay.stock->action, WorkflowConfig::StockStep::Action::confirm);
}

TEST(Config, TakesAByteOrderMarkAndWindowsLineEnds) {
  const Config config = load_text("\xef\xbb\xbf[server]\r\n\r\ndeadline = \"3s\"\r\n").value();
  EXPECT_EQ(config.server.deadline, 3s);
  EXPECT_EQ(config.lines.at("server.deadline"), 3);
}

TEST(Config, FillsInTheEnvironmentOnce) {
  setenv("HOTROW_CONFIG_TEST", "a${B}", 1);
  const auto loaded = load_text("server.api_key = '$1${HOTROW_CONFIG_TEST}$${C}$'");
  EXPECT_EQ(loaded.value().server.api_key, "$1a${B}${C}$");
}

TEST(Config, EncodesOnlyWhatLandsInAUrlsCredentialsOrQuery) {
  setenv("HOTROW_CONFIG_TEST", "p@s%41/?#& :", 1);
  EXPECT_EQ(database_url("mysql://u:${HOTROW_CONFIG_TEST}@h/d"), "mysql://u:p%40s%2541%2F%3F%23%26%20:@h/d");
  EXPECT_EQ(database_url("postgres://h/d?password=${HOTROW_CONFIG_TEST}"),
            "postgres://h/d?password=p%40s%2541%2F%3F%23%26%20:");
  setenv("HOTROW_CONFIG_TEST", "mysql://u:p%40@h/d", 1);
  EXPECT_EQ(database_url("${HOTROW_CONFIG_TEST}"), "mysql://u:p%40@h/d");
  setenv("HOTROW_CONFIG_TEST", "[::1]:5/d", 1);
  EXPECT_EQ(database_url("mysql://u:p@${HOTROW_CONFIG_TEST}?user=a@b"), "mysql://u:p@[::1]:5/d?user=a@b");
}

TEST(Config, NamesTheLineTheSettingAndTheCause) {
  const std::string pay = "actions.pay = { from = 'a', to = 'b'";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\n[sever]", ":2: sever: unknown setting; did you mean \"server\"?"},
      {shapeless + "remainig = 'n'", ":7: stock.p.remainig: unknown setting; did you mean \"remaining\"?"},
      {"redis.colour = 1", ":1: redis.colour: unknown setting; use one of url, prefix, replicas"},
      {pool + "status = { column = 's', available = 1, soldout = 0 }", "did you mean \"sold_out\"?"},
      {pool + "status = { column = 's', available = 1 }", ":7: stock.p.status.sold_out: it is not set"},
      {pool + "record = { on_release = 'kep' }", "on_release: unknown value; did you mean \"keep\"?"},
      {"[[stock]]", ":1: stock: it must be a table"},
      {"[stock]\ntable = 't'", ":2: stock.table: it must be a table"},
      {"server.listen = 80", "server.listen: it must be a string"},
      {"server.deadline = 10", "server.deadline: it must be a duration"},
      {"server.deadline = 'forever'", "server.deadline: it must be a duration"},
      {"server.deadline = '0s'", "server.deadline: it is out of range"},
      {"server.api_key = ''", "server.api_key: it is empty"},
      {"server.api_key = '${HOTROW_NEVER_SET}'", "the environment has no HOTROW_NEVER_SET"},
      {"server.api_key = '${OPEN'", "does not start a ${NAME}"},
      {R"(database.url = "sqlite:a\u0000b")", "database.url: it has a NUL"},
      {"database.migrate = 'no'", "database.migrate: it must be true or false"},
      {"database = { url = 'd', max_connections = 7 }",
       ":1: database.max_connections: it is too small to give each kind of work a share; use 8 or more"},
      {"\n[database]", ":2: database.url: it is not set"},
      {"redis = { url = 'r', replicas = -1 }", "redis.replicas: it is negative"},
      {"redis = { url = 'r', replicas = 4294967296 }", "redis.replicas: it is out of range"},
      {shapeless, ":3: stock.p: it names no stock column"},
      {pool + "used = 'u'", ":3: stock.p: it mixes shapes"},
      {shapeless + "on_hand = 'n'", ":3: stock.p.held: it is not set"},
      {shapeless + "used = 'n'\ncapacity = 'n'", "it names \"n\" twice"},
      {pool + "per_user = 0", ":7: stock.p.per_user: it lets nobody reserve"},
      {pool + "include = ['a', 1]", "it must be a string or a list of strings"},
      {pool + "opens_at = 2030-01-01", ":7: stock.p.opens_at: no setting takes a bare date"},
      {pool.substr(context.size()), ":1: stock.p: it needs a database"},
      {"database.url = 'd'\n" + pool.substr(context.size()) + "gate = true",
       ":6: stock.p.gate: it needs Redis"},
      {"database.url = 'd'\n" + counter.substr(context.size()), ":2: counters.c: it needs Redis"},
      {"[counters.'a b']", ":1: counters.a b: this cannot be a name"},
      {"[counters." + std::string(65, 'a') + "]", "this cannot be a name"},
      {counter + "create = { a = [1] }", "counters.c.create.a: it must be a value for a column"},
      {workflow, ":3: workflows.w: it has no actions"},
      {workflow + "states = { a = 1, b = 1 }", "another state has the same stored value"},
      {workflow + "states = { a = 1, bb = 2 }\n" + pay + "}",
       ":8: workflows.w.actions.pay.to: there is no state"},
      {workflow + pay + ", stock = { pool = 'p', action = 'release' } }", "there is no pool \"p\""},
      {"a = 1\na = 2", ":2: this is not TOML"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(refusal_of(text), HasSubstr(message)) << text;
}

TEST(Config, NeverRepeatsAValue) {
  for (const std::string value : {"trXYZ", "infXYZ", "XYZ", R"("a\XYZ")", "\"XYZ", "'a'XYZ'", "'XYZ XYZ'",
                                  "['XYZ']", "'${XYZ!}'", "77777777777777777777777", "77777777e77777"}) {
    const std::string refusal = refusal_of("server.api_key = " + value);
    const std::string after_file = refusal.substr(refusal.rfind(".toml"));
    EXPECT_THAT(after_file, AllOf(HasSubstr(":1: "), Not(HasSubstr("X")), Not(HasSubstr("777")))) << value;
  }
}

TEST(Config, SaysWhyAFileCannotBeRead) {
  EXPECT_THAT(load_config("no-such.toml").error().detail,
              HasSubstr("no-such.toml: cannot be read: No such file"));
  EXPECT_THAT(load_config(".").error().detail, HasSubstr("Is a directory"));
  EXPECT_THAT(refusal_of(std::string(5U << 20, '#')), HasSubstr("it is larger than 4 MiB"));
}

TEST(Config, HoldsStructsToTheSameRules) {
  Config settings;
  settings.server.deadline = forever;
  try {
    config::validate(settings);
    FAIL();
  } catch (const BadSetting& bad) {
    EXPECT_EQ(config::to_error(settings, bad).detail,
              "server.deadline: it is out of range; use a duration from 1ms to 36500d");
  }
}

}  // namespace
}  // namespace hotrow
