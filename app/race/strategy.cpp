#include "app/race/strategy.hpp"

namespace hotrow::race {
namespace {

class Stateless final : public Instance {
 public:
  using Serve = Outcome (*)(Worker&, const Request&);

  Stateless(const Settings& /*settings*/, Serve function) : serve_(function) {}

  Outcome serve(Worker& worker, const Request& request) override { return serve_(worker, request); }

 private:
  Serve serve_;
};

}  // namespace

Strategy::Start serving(Outcome (*serve)(Worker&, const Request&)) { return starting<Stateless>(serve); }

}  // namespace hotrow::race
