// Refusals that several features give.
#pragma once

#include "hotrow/result.hpp"

namespace hotrow {

inline Error id_reused() { return Error(Code::id_reused, "this id was used for a different request"); }

}  // namespace hotrow
