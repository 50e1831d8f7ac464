#include "base/async.hpp"

#include "base/log.hpp"

namespace hotrow {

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
