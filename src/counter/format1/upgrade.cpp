#include "counter/format1/upgrade.hpp"

#include <algorithm>

#include "base/crash.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "counter/format1/embedded.hpp"
#include "counter/identity.hpp"
#include "counter/rejection.hpp"
#include "counter/service.hpp"
#include "sql/database.hpp"

namespace hotrow::counter::format1 {
namespace {

namespace lua = hotrow::format1::embedded;

constexpr auto marks_per_step = static_cast<std::int64_t>(sql::longest_list);
constexpr auto progress_every = std::chrono::seconds(5);
constexpr sql::Timeouts upgrade_timeouts{.lock_wait = std::chrono::seconds(10)};

std::string old_hash(const redis::Client& redis, const std::string& counter) {
  return Buffer::hash_of(redis, '{' + counter + '}');
}

std::string glob_for(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (std::string_view("*?[]\\").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

std::int64_t number_from(sql::Connection& connection, std::string query) {
  std::int64_t number = 0;
  connection.run(std::move(query), [&](sql::Row row) { number = row.integer(0); });
  return number;
}

std::string set_format(const sql::Dialect& dialect, const std::string& counter, int format) {
  return fmt::format("UPDATE {} SET redis_format = {} WHERE counter = {}", dialect.own("counter"), format,
                     dialect.text(counter));
}

// Each mark and id is in its new place before it leaves the old one, so every step can be repeated.
class Upgrade {
 public:
  Upgrade(Context context, Service& service)
      : context_(context),
        service_(service),
        binding_(*service.binding),
        name_(binding_.name()),
        store_(context.database->dialect(), name_),
        old_hash_(old_hash(*context.redis, name_)),
        new_keys_(*context.redis, buffer_settings(binding_, service.identity)) {}

  // Counts come first, since their flush creates the rows whose own keys the marks need.
  void run() {
    flush_counts();
    crash_point("counter.upgrade.after_counts");
    move_keys();
    crash_point("counter.upgrade.before_finish");
    write_in_sql([&](sql::Pipeline& pipeline, Time) {
      pipeline.add(set_format(context_.database->dialect(), name_, 2));
    });
    log::info("counter {}: its keys in Redis are upgraded, with {} marks and {} ids moved", name_, marks_,
              ids_);
  }

 private:
  // The hash has not changed its layout, so the usual flush empties it.
  void flush_counts() {
    static const redis::Script freeze(lua::freeze_lua);
    Buffer frozen(*context_.redis, {.counter = name_, .id = '{' + name_ + "}:format1"});
    const std::string hash = frozen.hash();
    send(redis::Command(freeze).key(old_hash_).key(hash).arg(service_.identity.location));
    crash_point("counter.upgrade.after_freeze");
    log::info("counter {}: upgrading its keys in Redis, starting with {} pending counts", name_,
              require_from_redis(name_, frozen.length(deadline())));
    require(service_.flusher.flush_with(std::move(frozen)));
    send(redis::Command("UNLINK").key(hash));
  }

  // No key of format 1 is added any more, so one pass finds them all. A cursor belongs to one server.
  void move_keys() {
    static const redis::Script scan(lua::scan_lua);
    const std::string server = require_from_redis(name_, context_.redis->incarnation(old_hash_, deadline()));
    const std::string pattern = glob_for(old_hash_) + (binding_.config().once_per ? ":[ui]*" : ":id:*");
    std::string cursor = "0";
    do {
      redis::Command command(scan);
      command.key(old_hash_).key(old_hash_ + ":absent").arg(cursor).arg(pattern);
      const auto page = require_from_redis(name_, context_.redis->send_to(server, command, deadline()));
      for (std::span<const redis::Reply> rest = page[1].elements; !rest.empty();) {
        const auto some = rest.first(std::min(rest.size(), Buffer::keys_per_script));
        move_marks(endings_after(old_hash_ + ":users:", some));
        move_ids(endings_after(old_hash_ + ":id:", some));
        rest = rest.subspan(some.size());
      }
      cursor = page[0].text;
      show_progress();
    } while (cursor != "0");
  }

  static std::vector<std::string> endings_after(const std::string& start,
                                                std::span<const redis::Reply> keys) {
    std::vector<std::string> endings;
    for (const redis::Reply& key : keys) {
      if (key.text.starts_with(start)) endings.push_back(key.text.substr(start.size()));
    }
    return endings;
  }

  // The marks of a key with no row keep its spelling, since its count may be waiting for the row.
  void move_marks(const std::vector<RowKey>& keys) {
    if (keys.empty()) return;
    const OwnKeys found = in_sql([&](auto& connection) { return read_own_keys(connection, binding_, keys); });
    std::vector<RowKey> own_keys;
    own_keys.reserve(keys.size());
    for (const RowKey& key : keys)
      own_keys.push_back(found.contains(key) ? found.at(key).value_or(key) : key);
    for (std::int64_t moved = marks_per_step; moved == marks_per_step; show_progress()) {
      moved = service_.likes ? move_marks_to_sql(keys, own_keys) : move_timed_marks(keys, own_keys);
      marks_ += moved;
      crash_point("counter.upgrade.after_marks");
    }
  }

  std::int64_t move_timed_marks(std::span<const RowKey> keys, std::span<const RowKey> own_keys) const {
    static const redis::Script script(lua::move_marks_lua);
    redis::Command command(script);
    command.key(new_keys_.hash());
    for (std::size_t i = 0; i < keys.size(); ++i)
      command.key(old_hash_ + ":users:" + keys[i]).key(new_keys_.marks_key(own_keys[i]));
    return send(command.arg(marks_per_step).arg(binding_.config().once_per.value().count())).integer;
  }

  std::int64_t move_marks_to_sql(std::span<const RowKey> keys, std::span<const RowKey> own_keys) const {
    static const redis::Script read_script(lua::read_marks_lua);
    static const redis::Script remove_script(lua::remove_marks_lua);
    redis::Command read(read_script);
    redis::Command remove(remove_script);
    for (const RowKey& key : keys) {
      for (redis::Command* command : {&read, &remove}) command->key(old_hash_ + ":users:" + key);
    }
    std::vector<Mark> marks;
    for (const redis::Reply page = send(read.arg(marks_per_step)); const redis::Reply& mark : page.elements) {
      marks.push_back({mark[1].text, own_keys[static_cast<std::size_t>(mark[0].integer - 1)]});
      remove.arg(mark[0].integer).arg(mark[1].text);
    }
    crash_point("counter.upgrade.before_insert");
    insert_each<Mark>(
        marks,
        [&](auto& pipeline, auto some, Time) { store_.insert(pipeline, some, MarkStore::Marks::may_exist); },
        [](const Mark& mark) { return fmt::format("the mark of user {} for key {}", mark.user, mark.key); });
    crash_point("counter.upgrade.after_insert");
    send(remove);
    return std::ssize(marks);
  }

  // Format 1 did not record whether an id was a like's, so each is kept for both kinds of add.
  void move_ids(const std::vector<std::string>& ids) {
    static const redis::Script script(lua::move_ids_lua);
    if (ids.empty()) return;
    if (service_.likes) {
      insert_each<std::string>(
          ids, [&](auto& pipeline, auto some, Time now) { store_.insert_ids(pipeline, some, now); },
          [](const std::string& id) { return "the id " + id; });
    }
    crash_point("counter.upgrade.before_ids");
    redis::Command command(script);
    for (const std::string& id : ids) command.key(old_hash_ + ":id:" + id).key(new_keys_.id_key(id));
    send(command);
    ids_ += std::ssize(ids);
  }

  // It leaves out those that the database's encoding cannot hold, for which it rejects every like too.
  template <class T, class Insert, class Describe>
  void insert_each(std::span<const T> items, const Insert& insert, const Describe& describe) const {
    in_sql([&](sql::Connection& connection) {
      const auto insert_some = [&](std::span<const T> some) {
        write_while_upgrading(connection,
                              [&](sql::Pipeline& pipeline, Time now) { insert(pipeline, some, now); });
      };
      isolate_rejected(items, insert_some, [&](const T& item, const sql::Failure& failure) {
        if (can_encode(connection, describe(item))) throw failure;
        log::warn("counter {}: dropped {}, which the database's encoding cannot hold", name_, describe(item));
      });
      return true;
    });
  }

  template <class Write>
  void write_in_sql(const Write& write) const {
    in_sql([&](sql::Connection& connection) {
      write_while_upgrading(connection, write);
      return true;
    });
  }

  // Once another instance has finished, it may have taken an unlike, which a late insert would undo.
  template <class Write>
  void write_while_upgrading(sql::Connection& connection, const Write& write) const {
    sql::SourceLock lock(connection.dialect(), binding_.defined());
    sql::Pipeline pipeline;
    lock.lock(pipeline);
    connection.begin(upgrade_timeouts);
    connection.run(std::exchange(pipeline, {}));
    if (CounterStore(connection.dialect(), name_).require_identity(connection).needs_upgrade)
      write(pipeline, lock.now());
    connection.commit(std::move(pipeline));
  }

  // On the pool, since a connection of our own could stand idle until the server closes it.
  template <class Work>
  std::invoke_result_t<Work, sql::Connection&> in_sql(const Work& work) const {
    using Value = std::invoke_result_t<Work, sql::Connection&>;
    return require(context_.database->run(
        deadline(), [&](sql::Connection& connection) -> Result<Value> { return work(connection); }));
  }

  template <class T>
  T require(Call<T> call) const {
    Result<T> result = call.get();
    if (result) return *std::move(result);
    (Setting("counters") / name_)
        .refuse("cannot upgrade its keys in Redis: " + result.error().detail,
                "see that both stores are up, and start again, which continues the upgrade");
  }

  redis::Reply send(redis::Command command) const {
    return require(context_.redis->send(command.replicated(), deadline()));
  }

  void show_progress() {
    if (Clock::now() < show_progress_at_) return;
    show_progress_at_ = Clock::now() + progress_every;
    log::info("counter {}: upgrading its keys in Redis, with {} marks and {} ids moved so far", name_, marks_,
              ids_);
  }

  static Deadline deadline() { return Clock::now() + start_timeout; }

  const Context context_;
  Service& service_;
  const Binding& binding_;
  const std::string& name_;
  const MarkStore store_;
  const std::string old_hash_;
  const Buffer new_keys_;  // only for their names
  std::int64_t marks_ = 0;
  std::int64_t ids_ = 0;
  Deadline show_progress_at_ = Clock::now() + progress_every;
};

Call<redis::Reply> ask(Context context, const redis::Command& command) {
  return context.redis->send(command, Clock::now() + start_timeout);
}

std::string type_of_hash(Context context, const std::string& counter) {
  return require_from_redis(counter,
                            ask(context, redis::Command("TYPE").key(old_hash(*context.redis, counter))))
      .text;
}

// Two databases shared the keys, and the first to upgrade has taken the marks of both.
void require_not_taken_elsewhere(Context context, const std::string& counter, const std::string& location) {
  const std::string hash = old_hash(*context.redis, counter);
  const std::string taken_by =
      require_from_redis(counter, ask(context, redis::Command("GET").key(hash))).text;
  if (taken_by == location) return;
  (Setting("counters") / counter)
      .refuse(fmt::format("its pending counts and marks of format 1 have been moved to the database {}",
                          taken_by),
              fmt::format("copy any marks that are this database's from hotrow_counter_mark there, and then "
                          "delete the key {} in Redis",
                          hash));
}

}  // namespace

void require_no_rename(Context context, sql::Connection& connection, const Config& config) {
  if (config.counters.empty()) return;
  const std::string table = connection.dialect().own("counter");
  std::vector<std::string> lacking;
  connection.run("SELECT counter FROM " + table + " WHERE id = ''", [&](sql::Row row) {
    if (!config.counters.contains(row.text(0))) lacking.push_back(row.text(0));
  });
  std::erase_if(lacking, [&](const std::string& name) { return type_of_hash(context, name) != "hash"; });
  for (const auto& [name, settings] : config.counters) {
    if (lacking.empty() || !settings.once_per || type_of_hash(context, name) != "none" ||
        CounterStore(connection.dialect(), name).identity(connection)) {
      continue;
    }
    (Setting("counters") / name)
        .refuse(
            fmt::format("it is new, and Redis has keys of format 1 for counters.{}, which this config lacks",
                        lacking.front()),
            fmt::format("if it was renamed, serve it once under its old name, and then run `hotrow rename`; "
                        "otherwise run: DELETE FROM {} WHERE counter = '{}'",
                        table, lacking.front()));
  }
}

// Redis drops an entry only after some database has applied it, and is read first. Positions start again when
// Redis loses its data, so those of the present epoch count if there are any.
bool has_keys(Context context, sql::Connection& connection, const std::string& counter,
              const std::string& location) {
  const sql::Dialect& dialect = connection.dialect();
  if (number_from(connection, "SELECT COUNT(*) FROM " + dialect.own("schema") + " WHERE version = 1") == 0)
    return false;
  const auto highest_applied = [&] {
    return number_from(connection, fmt::format("SELECT MAX(applied) FROM {} WHERE counter = {}",
                                               dialect.own("counter_epoch"), dialect.text(counter)));
  };
  const std::string hash = old_hash(*context.redis, counter);
  const Result<redis::Reply> reply =
      ask(context, redis::Command("HMGET").key(hash).arg("dropped").arg("epoch")).get();
  if (!reply && reply.error().detail.starts_with("WRONGTYPE")) {  // they have been upgraded
    if (highest_applied() > 0) require_not_taken_elsewhere(context, counter, location);
    return false;
  }
  const redis::Reply fields = require_from_redis(counter, Call<redis::Reply>(reply));
  const std::int64_t in_epoch = CounterStore(dialect, counter).applied(connection, fields[1].text);
  const std::int64_t dropped = parse_integer<std::int64_t>(fields[0].text).value_or(0);
  if (dropped <= (in_epoch > 0 ? in_epoch : highest_applied())) return true;
  log::warn(
      "counter {}: its pending counts and marks of format 1 are left in Redis, since this database lacks "
      "counts that were flushed from there. If it is a copy, they are the original's. If they are its own, "
      "as "
      "after a restore, run this and restart: {}",
      counter, set_format(dialect, counter, 1));
  return false;
}

void upgrade(Context context, Service& service) {
  if (service.identity.needs_upgrade) Upgrade(context, service).run();
}

}  // namespace hotrow::counter::format1
