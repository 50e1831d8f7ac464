#pragma once

#include <string>

#include "counter/binding.hpp"

namespace hotrow::counter {

// As sql::Declaration::affected. Without `redis`, it leaves out what is stored there. It blocks.
std::string affected_state(sql::Connection& connection, redis::Client* redis, const Binding& binding,
                           const sql::Definition& before);

}  // namespace hotrow::counter
