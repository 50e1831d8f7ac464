#pragma once

#include "app/race/strategy.hpp"

namespace hotrow::race {

Scenario stock_scenario();
Scenario views_scenario();
Scenario cancel_scenario();

// The strategies of those that have a store of their own.
Strategy search_strategy();
// `buy` is run by the one consumer, for each message in turn.
Strategy kafka_strategy(Outcome (*buy)(Worker&, const Request&));

}  // namespace hotrow::race
