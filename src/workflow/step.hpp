#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"
#include "base/key.hpp"
#include "hotrow/workflow.hpp"

namespace hotrow::workflow {

// A transition that has been applied: a row of hotrow_transition.
struct Step {
  RowKey row_key;
  std::optional<std::string> id;
  Applied applied;
  // The rest of the request, to know it again by.
  std::optional<std::string> expect;
  std::optional<std::string> reservation;
};

// As it is stored.
std::string to_body(const Step& step);
Step to_step(RowKey row_key, std::optional<std::string> id, Time time, std::string_view body);

// As HTTP and events show them.
json::Object to_json(const Applied& applied);
json::Object to_json(const History& history);

}  // namespace hotrow::workflow
