#include "client/catalog_watcher.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "client/bindings.hpp"
#include "client/engine.hpp"
#include "counter/service.hpp"
#include "sql/database.hpp"
#include "stock/service.hpp"
#include "workflow/service.hpp"

namespace hotrow {
namespace {

constexpr std::chrono::seconds catalog_read_every(2);

template <class Binding, class Bind>
Result<void> refresh_binding(sql::Connection& connection, Current<Binding>& current, const Bind& bind) try {
  const auto is_unchanged = [&](const sql::Table* table) {
    return sql::describe(connection, table->configured_name) == *table;
  };
  if (std::ranges::all_of(current->tables(), is_unchanged)) {
    current.set_invalid(std::nullopt);
    return done;
  }
  Binding next = bind(connection);
  sql::replace_definition(connection, current->defined(), declaration_of(next));
  current.replace(std::move(next));
  log::info("{}: its table has been altered, and the settings still fit it", current->defined().name);
  return done;
} catch (const BadSetting& bad) {
  Error reason(Code::unavailable, fmt::format("{}: {}; {}", bad.setting, bad.what(), bad.mend));
  current.set_invalid(reason);
  return reason;
}

}  // namespace

CatalogWatcher::CatalogWatcher(Engine& engine)
    : context_(engine.context()),
      watches_(watches_of(engine)),
      ticker_(engine.loop, catalog_read_every, [this] { return refresh_all(); }) {}

std::vector<CatalogWatcher::Watch> CatalogWatcher::watches_of(Engine& engine) {
  const Binder binder{engine.config, engine.database->codec()};
  std::vector<Watch> watches;
  const auto watch = [&](auto& current, auto bind, const std::string& name) {
    const auto refresh = [&current, binder, bind, &name](sql::Connection& connection) {
      return refresh_binding(connection, current, [&](auto& same) { return (binder.*bind)(same, name); });
    };
    watches.push_back({{current->defined().name, "validation"}, refresh});
  };
  for (const auto& [name, pool] : engine.pools) watch(pool->current_binding(), &Binder::pool, name);
  for (const auto& [name, flow] : engine.workflows) watch(flow->current_binding(), &Binder::workflow, name);
  for (const auto& [name, counter] : engine.counters) watch(counter->binding, &Binder::counter, name);
  return watches;
}

// One at a time, so that it takes no more than one connection from the requests.
Call<void> CatalogWatcher::refresh_all() {
  for (const Watch& watch : watches_) {
    if (ticker_.is_closing()) break;
    const Result<void> outcome =
        co_await context_.database->run(context_.deadline(), std::cref(watch.refresh));
    context_.background.report(watch.task, outcome);
  }
  co_return done;
}

}  // namespace hotrow
