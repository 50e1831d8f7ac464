#include "client/bindings.hpp"

namespace hotrow {

stock::Binding Binder::pool(sql::Connection& connection, const std::string& name) const {
  return {connection, codec, name, config.stock.at(name), config.stock};
}

workflow::Binding Binder::workflow(sql::Connection& connection, const std::string& name) const {
  return {connection, codec, name, config.workflows.at(name)};
}

counter::Binding Binder::counter(sql::Connection& connection, const std::string& name) const {
  return {connection, codec, name, config.counters.at(name), redis};
}

Bindings Bindings::of_all(const Binder& binder, sql::Connection& connection) {
  Bindings all;
  const Config& config = binder.config;
  for (const auto& [name, settings] : config.stock) all.pools.push_back(binder.pool(connection, name));
  for (const auto& [name, settings] : config.counters)
    all.counters.push_back(binder.counter(connection, name));
  for (const auto& [name, settings] : config.workflows)
    all.workflows.push_back(binder.workflow(connection, name));
  return all;
}

std::vector<sql::Declaration> Bindings::declarations() const {
  std::vector<sql::Declaration> all;
  const auto add = [&](const auto& bindings) {
    for (const auto& binding : bindings) all.push_back(declaration_of(binding));
  };
  add(pools);
  add(workflows);
  add(counters);
  return all;
}

}  // namespace hotrow
