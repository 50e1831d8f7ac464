package io.hotrow;

import java.util.List;
import java.util.Objects;

/** Turns the server's problem into the exception of its code. */
final class Problems {
  private Problems() {}

  static HotrowException exception(Json problem) {
    String code = problem.text("code");
    String detail = Objects.requireNonNullElse(problem.text("detail"), code);
    return switch (code) {
      case "invalid_request" -> new InvalidRequestException(detail);
      case "unauthorized" -> new UnauthorizedException(detail);
      case "forbidden" -> new ForbiddenException(detail);
      case "not_found" -> new NotFoundException(detail);
      case "unknown_key" -> new UnknownKeyException(detail, keys(problem));
      case "sold_out" -> new SoldOutException(detail, problem.list("items", Problems::shortage));
      case "limit_reached" -> new LimitReachedException(detail, keys(problem));
      case "not_admitted" -> new NotAdmittedException(detail);
      case "not_open" -> new NotOpenException(detail, keys(problem));
      case "closed" -> new ClosedException(detail, keys(problem));
      case "wrong_state" -> new WrongStateException(detail, problem.text("state"), problem.optional("last", Problems::last));
      case "busy" -> new BusyException(detail);
      case "not_held" -> new NotHeldException(detail);
      case "gone" -> new GoneException(detail);
      case "too_large" -> new TooLargeException(detail);
      case "id_reused" -> new IdReusedException(detail);
      case "rejected" -> new RejectedException(detail);
      case "unavailable" -> new UnavailableException(detail, problem.flag("row_locked"));
      case "overloaded" -> new OverloadedException(detail);
      default -> new RefusedException(code, detail);
    };
  }

  private static List<RowsRefusedException.Row> keys(Json problem) {
    return problem.list("keys", key -> key.isObject()
        ? new RowsRefusedException.Row(key.text("pool"), key.key("key")) : new RowsRefusedException.Row(null, Key.from(key)));
  }

  private static SoldOutException.Shortage shortage(Json line) {
    return new SoldOutException.Shortage(line.text("pool"), line.key("key"), line.get("any"), line.integer("requested"),
        line.decimal("available"));
  }

  private static WrongStateException.Last last(Json last) {
    return new WrongStateException.Last(last.text("action"), last.text("actor"), last.time("time"));
  }
}
