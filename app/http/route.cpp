#include "app/http/route.hpp"

namespace hotrow::http {

Routes all_routes() {
  Routes all;
  for (const Routes& routes : {
           stock_routes(),
           workflow_routes(),
           event_routes(),
           counter_routes(),
           lock_routes(),
           job_routes(),
           health_routes(),
           openapi_routes(),
       }) {
    all.insert(all.end(), routes.begin(), routes.end());
  }
  return all;
}

}  // namespace hotrow::http
