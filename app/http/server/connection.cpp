#include "app/http/server/connection.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace hotrow::http {
namespace {

constexpr std::size_t read_bytes = 4U << 10;
// Requests and answers past the first size share the second, so that many large ones at once cannot exhaust
// memory.
constexpr std::size_t small_bytes = 16U << 10;
constexpr std::size_t shared_bytes = 64U << 20;

Response no_room() {
  return problem(Error(Code::overloaded, "too many large requests and answers are under way"));
}

std::size_t size_of(const Request& request) {
  return request.method.size() + request.target.size() + request.host.size() + request.origin.size() +
         request.authorization.size() + request.body.size();
}

}  // namespace

auto Connection::read_some() { return stream_.read_some(input_.prepare(read_bytes)); }

Call<void> Connection::run() {
  enter(Phase::transferring);
  std::ignore = co_await stream_.begin();
  Next next = Next::keep_alive;
  while (next == Next::keep_alive) {
    enter(Phase::idle);
    if (watching_) std::ignore = co_await end_watch();
    for (bool is_open = true; !skip_empty_lines(input_) && is_open && !is_late(Clock::now());) {
      is_open = keep(co_await read_some());
    }
    if (input_.size() == 0) break;
    const Result<Next> exchanged = co_await exchange();
    next = exchanged ? *exchanged : Next::close;
    count_bytes(0);
  }
  stream_.cancel();
  if (watching_) std::ignore = co_await end_watch();
  if (next == Next::linger) std::ignore = co_await linger();
  co_return done;
}

void Connection::check(Clock::time_point now) {
  if (is_late(now)) stream_.cancel();
  if (server_.closing && cancel_route_) std::exchange(cancel_route_, nullptr)();
}

Call<Connection::Next> Connection::exchange() {
  RequestParser parser;
  Result<Router::Admission> admission = co_await receive(parser);
  if (!admission) co_return Next::close;

  enter(Phase::handling);
  Response response;
  const auto* route = std::get_if<const Route*>(&*admission);
  if (route) {
    Result<Response> answer = co_await start(**route, parser.request());
    co_await server_.loop.yield();  // lets whoever settled a batch start the next before we write
    cancel_route_ = nullptr;
    response = answer ? *std::move(answer) : problem(answer.error());
  } else {
    response = std::get<Response>(*std::move(admission));
  }

  // The answer to a write must go out whatever its size, since the write has happened.
  if (!count_bytes(response.body.size()) && parser.request().method == "GET") {
    response = no_room();
    count_bytes(0);
  }

  const auto arrival = since_;
  enter(Phase::transferring);
  if (server_.observer)
    server_.observer({route ? *route : nullptr, parser.request(), response, since_ - arrival});
  const bool keep_alive = parser.allows_another_request() && !server_.closing;
  const std::string bytes = serialize(parser.request(), response, server_.date, keep_alive);
  // The caller may be slow to read.
  for (std::string* body : {&parser.request().body, &response.body}) std::string().swap(*body);
  if (!hung_up_) hung_up_ = co_await stream_.write(bytes) == 0;
  if (!hung_up_ && keep_alive && response.status == 503) std::ignore = co_await back_off();
  if (!hung_up_) co_return keep_alive ? Next::keep_alive : Next::linger;
  if (response.on_undelivered) response.on_undelivered();
  co_return Next::close;
}

Call<Router::Admission> Connection::receive(RequestParser& parser) {
  enter(Phase::transferring);
  Request& request = parser.request();
  std::optional<Router::Admission> admission;
  for (bool invited = false;;) {
    if (const auto error = parser.consume(input_)) co_return problem(*error);
    if (!admission && parser.is_header_done()) admission = server_.router.admit(request);
    if (parser.is_done() || (admission && std::holds_alternative<Response>(*admission))) break;
    if (is_late(Clock::now())) co_return Error(Code::cancelled, "the request took too long");
    if (!count_bytes(input_.capacity() + size_of(request))) co_return no_room();
    if (admission && parser.expects_continue() && !std::exchange(invited, true)) {
      std::ignore = co_await stream_.write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    const bool got_more = keep(co_await read_some());
    if (!got_more) co_return Error(Code::cancelled, "the request was cut short");
  }
  if (input_.capacity() > small_bytes) input_.shrink_to_fit();
  co_return std::move(*admission);
}

Call<Response> Connection::start(const Route& route, const Request& request) {
  Call<Response> call = server_.router.answer(route, request);
  if (route.waits) {
    cancel_route_ = call.canceller();
    if (!skip_empty_lines(input_)) watching_ = watch();
  }
  return call;
}

Call<void> Connection::watch() {
  bool got_more = true;
  while (got_more && phase_ == Phase::handling && !skip_empty_lines(input_))
    got_more = keep(co_await read_some());
  if (!got_more && phase_ == Phase::handling) {
    hung_up_ = true;
    if (cancel_route_) std::exchange(cancel_route_, nullptr)();
  }
  co_return done;
}

Call<void> Connection::end_watch() { return *std::exchange(watching_, std::nullopt); }

// A crowd that asks again at once would keep the loop from the requests that it has accepted. So the more
// have just been refused, the later each is heard again, though never later than Retry-After said.
Call<void> Connection::back_off() {
  constexpr std::chrono::microseconds each(500);
  std::ignore = co_await server_.loop.sleep(
      std::min<Clock::duration>(++server_.backing_off * each, std::chrono::seconds(1)));
  --server_.backing_off;
  co_return done;
}

// Closing with input unread would reset the connection, and the caller could lose the answer.
Call<void> Connection::linger() {
  std::ignore = co_await stream_.end_writing();
  input_.clear();
  while (!is_late(Clock::now())) {
    const std::size_t discarded = co_await read_some();
    if (discarded == 0) break;
  }
  co_return done;
}

bool Connection::keep(std::size_t bytes_read) {
  input_.commit(bytes_read);
  return bytes_read > 0;
}

bool Connection::count_bytes(std::size_t bytes) {
  if (bytes <= small_bytes) bytes = 0;
  server_.buffered_bytes = server_.buffered_bytes - buffered_bytes_ + bytes;
  buffered_bytes_ = bytes;
  return bytes == 0 || server_.buffered_bytes <= shared_bytes;
}

// Loops that read ask this too, since a caller that never pauses leaves check() no read to cancel.
bool Connection::is_late(Clock::time_point now) const {
  if (phase_ == Phase::handling) return false;
  return now - since_ > (phase_ == Phase::idle ? server_.idle_timeout : server_.transfer_timeout);
}

void Connection::enter(Phase phase) {
  phase_ = phase;
  since_ = Clock::now();
}

}  // namespace hotrow::http
