// Validates pools, workflows and counters against the live tables. All of it blocks, and throws BadSetting.
#pragma once

#include <string>
#include <vector>

#include "counter/binding.hpp"
#include "stock/binding.hpp"
#include "workflow/binding.hpp"

namespace hotrow {

// Makes the bindings of one config, at start and again whenever a table has been altered.
struct Binder {
  stock::Binding pool(sql::Connection& connection, const std::string& name) const;
  workflow::Binding workflow(sql::Connection& connection, const std::string& name) const;
  counter::Binding counter(sql::Connection& connection, const std::string& name) const;

  const Config& config;
  const sql::Codec& codec;
  counter::FindRedis redis;  // without it, a counter's declaration leaves out what is stored there
};

// Some or all of a config's bindings.
struct Bindings {
  static Bindings of_all(const Binder& binder, sql::Connection& connection);

  // They refer to the bindings, which must stay where they are.
  std::vector<sql::Declaration> declarations() const;

  std::vector<stock::Binding> pools;
  std::vector<workflow::Binding> workflows;
  std::vector<counter::Binding> counters;
};

// A binding's part in storing its definition. `binding` must outlive it.
template <class Binding>
sql::Declaration declaration_of(const Binding& binding) {
  return {.source = &binding.defined(),
          .affected = std::bind_front(&Binding::affected_by_change, &binding),
          .adopt = std::bind_front(&Binding::adopt, &binding)};
}

}  // namespace hotrow
