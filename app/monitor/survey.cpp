#include "app/monitor/survey.hpp"

#include <algorithm>

#include "client/engine.hpp"
#include "counter/service.hpp"
#include "redis/client.hpp"
#include "sql/database.hpp"
#include "stock/service.hpp"
#include "workflow/service.hpp"

namespace hotrow::monitor {
namespace {

using namespace std::chrono_literals;

constexpr auto ping_patience = 2s;
constexpr auto survey_patience = 3s;
constexpr int rest_factor = 9;
constexpr std::size_t rows_of_a_pool = 8;
constexpr std::size_t most_locks = 2 * Ranking::depth;

Call<Survey::ByName<bool>> ping(Context context) {
  const Deadline deadline = Clock::now() + ping_patience;
  const auto select = [](sql::Connection& connection) {
    connection.run("SELECT 1");
    return done;
  };
  std::optional<Call<void>> database;
  if (context.database) database = context.database->run(deadline, select);
  Survey::ByName<bool> answers;
  if (context.redis) {
    const auto pong = co_await context.redis->send(redis::Command("PING"), deadline);
    answers["redis"] = pong.has_value();
  }
  if (database) {
    const auto one = co_await *std::move(database);
    answers["database"] = one.has_value();
  }
  co_return answers;
}

bool is_up(const Survey& survey, const std::string& store) {
  const auto found = survey.stores.find(store);
  return found != survey.stores.end() && found->second;
}

Call<counter::CounterBacklog> arrears_of(Context context, const std::string& name) {
  return context.database->run(context.deadline(), [name](sql::Connection& connection) {
    return Result<counter::CounterBacklog>(
        counter::CounterStore(connection.dialect(), name).backlog(connection));
  });
}

template <class T>
Call<void> keep(Survey::ByName<T>& figures, const std::string& name, Call<T> reading) {
  Result<T> figure = co_await std::move(reading);
  figures.emplace(name, std::move(figure).value());
  co_return done;
}

Call<void> keep_jobs(Survey& survey, Call<std::vector<JobStatus>> reading) {
  survey.jobs = (co_await std::move(reading)).value();
  co_return done;
}

}  // namespace

Call<void> Surveyor::refresh() {
  if (Clock::now() >= fresh_until_) {
    fresh_until_ = Deadline::max();
    surveyed_ = {};
    surveying_ = survey();
  }
  if (fresh_until_ == Deadline::max())
    co_await client_.engine().loop.sleep(survey_patience, surveyed_.get_token());
  co_return done;
}

Call<void> Surveyor::close() { return surveying_ ? *std::exchange(surveying_, std::nullopt) : done; }

Call<void> Surveyor::survey() {
  Survey survey;
  survey.stores = latest_.stores = (co_await ping(client_.engine().context())).value();
  const auto start = Clock::now();
  if (is_up(survey, "database")) co_await ask_database(survey);
  if (is_up(survey, "redis")) co_await ask_redis(survey);
  survey.time = wall_time();
  latest_ = std::move(survey);
  const auto end = Clock::now();
  fresh_until_ = end + std::clamp<Clock::duration>(rest_factor * (end - start), 250ms, 10s);
  surveyed_.request_stop();
  co_return done;
}

// One statement at a time, so that it takes no more than one connection from the requests. A reading that
// fails leaves the others alone, but a database that has got stuck is not waited for again and again.
Call<void> Surveyor::ask_database(Survey& survey) const {
  const Deadline deadline = client_.engine().context().deadline();
  const std::vector<Reading> readings = database_readings(survey);
  for (const Reading& read : readings) {
    if (Clock::now() < deadline) co_await read();
  }
  co_return done;
}

std::vector<Surveyor::Reading> Surveyor::database_readings(Survey& survey) const {
  Engine& engine = client_.engine();
  std::vector<Reading> readings;
  const auto add = [&](auto& figures, const std::string& name, const auto& read) {
    readings.emplace_back([&figures, &name, read] { return keep(figures, name, read()); });
  };
  const auto add_backlog = [&](const SourceConfig& config, event::Feed& feed) {
    if (!config.publish.empty()) add(survey.backlogs, feed.source(), [&feed] { return feed.backlog(); });
  };
  for (const auto& [name, pool] : engine.pools) {
    const auto keys = sources_.at(pool->feed().source()).ranking.notable();
    add(survey.pools, name, std::bind_front(&stock::Service::stats, pool.get(), keys, rows_of_a_pool));
    add_backlog(engine.config.stock.at(name), pool->feed());
  }
  for (const auto& [name, workflow] : engine.workflows)
    add_backlog(engine.config.workflows.at(name), workflow->feed());
  for (const auto& [name, counter] : engine.counters)
    add(survey.arrears, name, std::bind_front(arrears_of, engine.context(), name));
  readings.emplace_back([&] { return keep_jobs(survey, client_.jobs()); });
  return readings;
}

Call<void> Surveyor::ask_redis(Survey& survey) const {
  const Deadline deadline = client_.engine().context().deadline();
  std::vector<Call<void>> readings;
  for (const auto& [name, counter] : client_.engine().counters)
    readings.push_back(keep(survey.pending, name, counter->buffers.current()->length(deadline)));
  const std::vector<std::string> names = lock_names();
  for (const std::string& name : names)
    readings.push_back(keep(survey.locks, name, client_.lock_status(name)));
  for (Call<void>& reading : readings) co_await std::move(reading);
  co_return done;
}

// Redis has no list of locks. One that was seen in use is watched until it is free, however quiet it is.
std::vector<std::string> Surveyor::lock_names() const {
  std::vector<std::string> names = sources_.at("locks").ranking.notable();
  for (const auto& [name, status] : latest_.locks) {
    const bool is_in_use = status.holders + status.waiters > 0;
    if (is_in_use && names.size() < most_locks && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

}  // namespace hotrow::monitor
