// The body of POST /v1/batch, without I/O.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "app/http/message.hpp"

namespace hotrow::http {

inline constexpr std::string_view batch_path = "/v1/batch";
inline constexpr std::size_t batch_calls = 1000;
inline constexpr std::size_t batch_bytes = 4U << 20;

// Each call as the request that it stands for, without the batch's credentials, or else why it cannot be one.
// A call's body is only cut out, and left for its route to read. Throws Exception if the batch is malformed.
std::vector<Result<Request>> read_calls(const Request& batch);

}  // namespace hotrow::http
