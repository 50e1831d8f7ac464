#pragma once

#include <string_view>

namespace hotrow {

// A named place at which tests stop the process dead. With HOTROW_CRASH_AT=name it gets SIGKILL on reaching
// the place, and with name:3 on reaching it for the third time.
void crash_point(std::string_view name);

}  // namespace hotrow
