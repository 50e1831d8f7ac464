#include <optional>

#include "app/http/query.hpp"
#include "app/http/route.hpp"

namespace hotrow::http {
namespace {

// Every answer has all the members, and those of the other state are null.
Response place_answer(const Place& place) {
  const bool waits = place.state == Place::State::waiting;
  const auto only_if = []<class T>(bool applies, T value) {
    return applies ? std::optional<T>(std::move(value)) : std::nullopt;
  };
  json::Writer out;
  out.open('{').member("state", std::string_view(waits ? "waiting" : "admitted"));
  out.member("position", only_if(waits, place.position));
  out.member("wait_ms", only_if(waits, place.wait.count()));
  out.member("poll_ms", only_if(waits, place.poll.count()));
  out.member("ticket", only_if(!waits, place.ticket));
  out.member("expires_at", only_if(!waits, place.expires_at));
  return {.body = out.close('}').take() += '\n'};
}

Call<Response> join_room(const Client& client, const Request& request) {
  const Room room = client.room(request.name).value();
  return transform(room.join(Body(request, {"user"})["user"].id()), place_answer);
}

Call<Response> leave_room(const Client& client, const Request& request) {
  const Room room = client.room(request.name).value();
  std::string user = Body(request, {"user"})["user"].id();
  const Result<void> left = co_await room.leave(std::move(user));
  if (!left) co_return left.error();
  co_return ok(json::Object());
}

Call<Response> room_status(const Client& client, const Request& request) {
  const Room room = client.room(request.name).value();
  const Query no_fields(request, {});
  return transform(room.status(), [](const RoomStatus& status) {
    return ok(json::Object{{"waiting", status.waiting}, {"inside", status.inside}});
  });
}

}  // namespace

Routes room_routes() {
  return {
      {"POST", "/v1/rooms/{name}/join", join_room, Access::write},
      {"POST", "/v1/rooms/{name}/leave", leave_room, Access::write},
      {"GET", "/v1/rooms/{name}", room_status, Access::read},
  };
}

}  // namespace hotrow::http
