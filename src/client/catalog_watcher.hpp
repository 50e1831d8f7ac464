#pragma once

#include <functional>
#include <vector>

#include "base/context.hpp"
#include "sql/connection.hpp"

namespace hotrow {

class Engine;

// Binds a pool, a workflow or a counter again when the catalog says something new of one of its tables. While
// the settings do not fit the tables, its writes are `unavailable`.
class CatalogWatcher {
 public:
  // The engine's services must outlive it.
  explicit CatalogWatcher(Engine& engine);

  Call<void> close() { return ticker_.close(); }

 private:
  struct Watch {
    Background::Task task;
    std::function<Result<void>(sql::Connection&)> refresh;
  };

  static std::vector<Watch> watches_of(Engine& engine);
  Call<void> refresh_all();

  const Context context_;
  const std::vector<Watch> watches_;
  Ticker ticker_;
};

}  // namespace hotrow
