// Ties a counter's keys in Redis to one database. They are named by a random id in the counter's SQL row, so
// two databases never share them, and a rename does not lose them. A copy of the database has the same id,
// and takes a new one as soon as it can tell that it is not the original.
#pragma once

#include <string>

#include "base/context.hpp"
#include "counter/binding.hpp"
#include "counter/store.hpp"

namespace hotrow::counter {

// Gives the counter an id unless it has one that is this database's own. Counts that a new id leaves behind
// are logged, with the way to claim them. It blocks, and throws sql::Failure and BadSetting.
Identity establish_identity(Context context, sql::Connection& connection, const std::string& counter);

// Replaces the id `shared`, unless another instance has. It blocks, and throws sql::Failure.
void leave_shared_id(sql::Connection& connection, const std::string& counter, const std::string& shared);

// As sql::Declaration::affected: what the counter has stored that would mean something else under `binding`.
// Without `redis`, it leaves out what is stored there. It blocks.
std::string affected_state(sql::Connection& connection, redis::Client* redis, const Binding& binding,
                           const sql::Definition& before);

// The value of a call to Redis, at start or in a check. It blocks, and throws BadSetting.
template <class T>
T require_from_redis(const std::string& counter, Call<T> call) {
  Result<T> result = call.get();
  if (result) return std::move(result).value();
  Setting("redis.url")
      .refuse("Redis failed for the counter " + counter + ": " + result.error().detail,
              "see that it is up, and that this user has the rights that `hotrow check` asks for");
}

}  // namespace hotrow::counter
