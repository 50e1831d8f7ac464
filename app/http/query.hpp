#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "app/http/fields.hpp"

namespace hotrow::http {

// Reads a URL's query, strictly. Everything here throws an Exception that names the field.
class Query {
 public:
  Query(const Request& request, Names known);

  // A field that must be given once.
  std::string one(std::string_view name) const;
  // Fields that may be given once.
  std::optional<std::string> text(std::string_view name) const;
  std::optional<std::int64_t> integer(std::string_view name) const;
  std::optional<Time> time(std::string_view name) const;
  // Whether it has `missing=skip`.
  bool skips_missing() const;
  // Every `key`, of which there must be one at least. With several `columns`, each is a JSON array.
  std::vector<Key> keys(const std::vector<std::string>& columns) const;

 private:
  std::vector<std::string> all(std::string_view name) const;

  std::vector<std::pair<std::string, std::string>> fields_;
};

}  // namespace hotrow::http
