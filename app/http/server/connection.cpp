#include "app/http/server/connection.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace hotrow::http {
namespace {

constexpr std::size_t read_bytes = 4U << 10;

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
    for (bool is_open = !has_input_ended_; !skip_empty_lines(input_) && is_open && !is_late(Clock::now());) {
      is_open = keep(co_await read_some());
    }
    if (input_.size() == 0) break;
    const Result<Next> exchanged = co_await exchange();
    next = exchanged ? *exchanged : Next::close;
    share_.set(0);
  }
  const bool had_input_ended = has_input_ended_;
  stream_.cancel();
  if (watching_) std::ignore = co_await end_watch();
  has_input_ended_ = had_input_ended;  // the watch cannot tell our cancelling from the end
  if (next == Next::linger) std::ignore = co_await linger();
  co_return done;
}

void Connection::check(Clock::time_point now) {
  if (is_late(now)) stream_.cancel();
  if (server_.closing) cancel_route();
}

Call<Connection::Next> Connection::exchange() {
  RequestParser parser;
  Result<Router::Admission> admission = co_await receive(parser);
  if (!admission) co_return Next::close;

  enter(Phase::handling);
  Request& request = parser.request();
  Response response;
  const auto* route = std::get_if<const Route*>(&*admission);
  if (route) {
    response = (co_await start(**route, request)).value();
    co_await server_.loop.yield();  // lets whoever settled a batch start the next before we write
    if (!response.stream) cancel_route_ = nullptr;
  } else {
    response = std::get<Response>(*std::move(admission));
  }
  share_.add_answer(request, response);

  const auto arrival = since_;
  enter(Phase::transferring);
  const Exchange exchange{route ? *route : nullptr, request, response, since_ - arrival};
  server_.router.report(exchange);
  if (route && !response.stream) response.headers.emplace_back("Server-Timing", server_timing(exchange));
  const bool as_chunks = !request.is_http_1_0;
  const bool keep_alive =
      parser.allows_another_request() && !server_.closing && (as_chunks || !response.stream);
  const std::string bytes = serialize(request, response, server_.date, keep_alive);
  // The caller may be slow to read.
  for (std::string* body : {&request.body, &response.body}) std::string().swap(*body);
  if (!hung_up_) hung_up_ = co_await stream_.write(bytes) == 0;
  if (response.stream) std::ignore = co_await send_pieces(*response.stream, as_chunks);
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
    if (!share_.set(input_.capacity() + size_of(request))) co_return Budget::no_room();
    if (admission && parser.expects_continue() && !std::exchange(invited, true)) {
      std::ignore = co_await stream_.write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    const bool got_more = keep(co_await read_some());
    if (!got_more) co_return Error(Code::cancelled, "the request was cut short");
  }
  if (input_.capacity() > Budget::small_bytes) input_.shrink_to_fit();
  co_return std::move(*admission);
}

Call<Response> Connection::start(const Route& route, Request& request) {
  Call<Response> call = server_.router.answer(route, request);
  if (route.waits) {
    cancel_route_ = [&request] { request.cancel(); };
    if (!skip_empty_lines(input_)) watching_ = watch();
  }
  return call;
}

// It goes on after the caller has gone, since each piece may have something to give back.
Call<void> Connection::send_pieces(AnswerStream& pieces, bool as_chunks) {
  cancel_route_ = [&pieces] { pieces.cancel(); };
  for (bool is_last = false; !is_last;) {
    enter(Phase::handling);
    if (hung_up_) cancel_route();
    const AnswerStream::Piece piece = (co_await pieces.next()).value();
    is_last = piece.is_last;
    if (is_last) cancel_route_ = nullptr;
    enter(Phase::transferring);
    const std::string bytes = as_chunks ? to_chunks(piece) : piece.text;
    if (!hung_up_ && !bytes.empty()) hung_up_ = co_await stream_.write(bytes) == 0;
    if (!hung_up_) continue;
    for (const auto& give_back : piece.on_undelivered) give_back();
  }
  co_return done;
}

void Connection::cancel_route() {
  if (cancel_route_) cancel_route_();
}

Call<void> Connection::watch() {
  bool got_more = true;
  while (got_more && cancel_route_ && !skip_empty_lines(input_)) got_more = keep(co_await read_some());
  if (got_more) co_return done;
  hung_up_ = hung_up_ || cancel_route_;
  has_input_ended_ = true;
  cancel_route();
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
  while (!has_input_ended_ && !is_late(Clock::now())) {
    const std::size_t discarded = co_await read_some();
    if (discarded == 0) break;
  }
  co_return done;
}

bool Connection::keep(std::size_t bytes_read) {
  input_.commit(bytes_read);
  return bytes_read > 0;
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
