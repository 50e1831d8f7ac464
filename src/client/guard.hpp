#pragma once

#include <optional>

#include "base/setting.hpp"
#include "sql/connection.hpp"

namespace hotrow {

// Runs a step of start-up or of a check, and returns what was wrong, if anything.
template <class Step>
std::optional<BadSetting> guard(const Step& step) {
  try {
    step();
    return std::nullopt;
  } catch (const BadSetting& bad) {
    return bad;
  } catch (const sql::Failure& failure) {
    return BadSetting("database.url", std::string("the database failed: ") + failure.what(),
                      "see that it is up and writable, and that this user has rights on the tables");
  }
}

}  // namespace hotrow
