// Signs that an application does more than change one count, so that a guessed pool would sell what the
// application would not, or leave its data at odds. Nothing here touches a database.
#pragma once

#include <string>
#include <vector>

#include "app/cli/starter/relations.hpp"
#include "hotrow/config.hpp"
#include "sql/table.hpp"

namespace hotrow::starter {

// Returns a sentence, with its suggested fix, for each ledger, copy of the count, and flag for back orders or
// untracked stock that `pool` ignores.
std::vector<std::string> find_doubts(const Relations& relations, const sql::Table& table,
                                     const StockConfig& pool);

}  // namespace hotrow::starter
