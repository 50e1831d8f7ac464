#pragma once

#include <string_view>

namespace hotrow::chart {

// Chart.js, minified, with its licence notice. It defines `Chart`, and may stand inside a <script> element.
std::string_view script();

}  // namespace hotrow::chart
