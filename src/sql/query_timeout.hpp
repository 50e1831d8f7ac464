#pragma once

#include <functional>
#include <stop_token>

#include "base/loop.hpp"
#include "sql/connection.hpp"

namespace hotrow::sql {

// Cuts the connection unless it is destroyed within `limit`: for a step that must end sooner than its task.
class QueryTimeout {
 public:
  QueryTimeout(Loop& loop, Connection& connection, Clock::duration limit)
      : on_late_(late_.get_token(), [&connection] { connection.interrupt(); }) {
    loop.sleep(limit, answered_.get_token()).then([late = late_](const Result<void>& slept) {
      if (slept) late.request_stop();
    });
  }
  ~QueryTimeout() { answered_.request_stop(); }

 private:
  std::stop_source answered_;
  std::stop_source late_;
  std::stop_callback<std::function<void()>> on_late_;
};

}  // namespace hotrow::sql
