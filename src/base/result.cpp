#include "hotrow/result.hpp"

#include "base/async.hpp"
#include "base/log.hpp"

namespace hotrow {

std::string_view to_string(Code code) {
  switch (code) {
    case Code::invalid_request: return "invalid_request";
    case Code::invalid_config: return "invalid_config";
    case Code::unauthorized: return "unauthorized";
    case Code::forbidden: return "forbidden";
    case Code::not_found: return "not_found";
    case Code::unknown_key: return "unknown_key";
    case Code::sold_out: return "sold_out";
    case Code::limit_reached: return "limit_reached";
    case Code::not_open: return "not_open";
    case Code::closed: return "closed";
    case Code::wrong_state: return "wrong_state";
    case Code::busy: return "busy";
    case Code::not_held: return "not_held";
    case Code::gone: return "gone";
    case Code::too_large: return "too_large";
    case Code::id_reused: return "id_reused";
    case Code::rejected: return "rejected";
    case Code::unavailable: return "unavailable";
    case Code::overloaded: return "overloaded";
    case Code::outcome_unknown: return "outcome_unknown";
    case Code::cancelled: return "cancelled";
    case Code::fenced: return "fenced";
    case Code::not_admitted: return "not_admitted";
    case Code::none: return "none";
  }
  return {};
}

Error current_error() {
  try {
    throw;
  } catch (const Exception& exception) {
    return exception.error();
  } catch (const std::exception& exception) {
    log::error("internal error: {}", exception.what());
    return Error(Code::outcome_unknown, "an internal error, which is in the log, interrupted the request");
  }
}

}  // namespace hotrow
