// What a name says, whether it is written stock_quantity, stockQuantity or "Stock Quantity".
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hotrow::starter {

// Lists of words, separated by spaces and in lower case.
struct NamePattern {
  std::string_view cores;    // what must remain of the name, with its words run together
  std::string_view fillers;  // words that may stand beside that
};

// In lower case. Bytes beyond ASCII count as letters.
std::vector<std::string> words_of(std::string_view name);

// Whether a word of `name`, or its singular, is in the list.
bool mentions(std::string_view name, std::string_view list);

// A column's name may also repeat its table's, as order_status does in "orders".
bool matches(std::string_view column, std::string_view table, const NamePattern& pattern);

// As a pool, a counter or a workflow may be called, and TOML takes without quotes.
std::string plain_name(std::string_view name);

}  // namespace hotrow::starter
