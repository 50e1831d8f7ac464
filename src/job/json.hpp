#pragma once

#include "base/json.hpp"
#include "hotrow/job.hpp"

namespace hotrow::job {

json::Value to_json(const JobContext& context);
json::Value to_json(const JobRun& run);
json::Value to_json(const JobStatus& status);

}  // namespace hotrow::job
