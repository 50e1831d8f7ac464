#include "redis/reply.hpp"

namespace hotrow::redis {

std::string_view Reply::field(std::string_view name) const {
  for (std::size_t i = 0; i + 1 < elements.size(); i += 2) {
    if (elements[i].text == name) return elements[i + 1].text;
  }
  return {};
}

std::string_view Reply::info(std::string_view name) const {
  const std::string label = std::string(name) + ':';
  std::size_t line = 0;
  if (!text.starts_with(label)) {
    line = text.find('\n' + label);
    if (line++ == std::string::npos) return {};
  }
  const std::string_view rest = std::string_view(text).substr(line + label.size());
  return rest.substr(0, rest.find('\r'));
}

}  // namespace hotrow::redis
