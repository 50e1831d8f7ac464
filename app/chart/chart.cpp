#include "app/chart/chart.hpp"

#pragma GCC diagnostic ignored "-Woverlength-strings"  // the standard promises only 64 KiB
#include "app/chart/embedded.hpp"

namespace hotrow::chart {

std::string_view script() { return embedded::chart_min_js; }

}  // namespace hotrow::chart
