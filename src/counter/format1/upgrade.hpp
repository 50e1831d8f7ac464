// The part of migration step 2 that is in Redis. Format 1 named a counter's keys by its name alone, and kept
// every mark there. These functions block, and throw sql::Failure and BadSetting.
#pragma once

#include <string>

#include "base/context.hpp"
#include "hotrow/config.hpp"
#include "sql/connection.hpp"

namespace hotrow::counter {

class Service;

namespace format1 {

// For a counter that has no id yet: whether keys of format 1 under its name would be this database's.
bool has_keys(Context context, sql::Connection& connection, const std::string& counter,
              const std::string& location);

// Refuses a counter with `once_per` that format 1 never served, while the config lacks one whose keys of
// format 1 are still in Redis. If that is a rename, its users would count again.
void require_no_rename(Context context, sql::Connection& connection, const Config& config);

// Flushes the counter's pending counts of format 1 and moves its marks and ids, if its identity needs that.
// Instances of format 1 cannot add from its first step on. Any number of instances may run it at once, and
// any may die in the middle.
void upgrade(Context context, Service& service);

}  // namespace format1
}  // namespace hotrow::counter
