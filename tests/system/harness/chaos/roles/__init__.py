"""What the callers do. Each function that ROLES lists is one turn of one kind of caller."""

from collections.abc import Callable

from harness.chaos.client import Client
from harness.chaos.roles.checkouts import check_out, contest
from harness.chaos.roles.counters import count, like, view
from harness.chaos.roles.isolation import break_constraint, lock_product
from harness.chaos.roles.locks import lock, queue_up, take_permits, write_fenced
from harness.chaos.roles.rooms import go_to_sale
from harness.chaos.roles.stock import follow, shop, some_lines
from harness.chaos.roles.tasks import enqueue, work

Role = Callable[[Client], object]

ROLES: list[Role] = [shop, shop, shop, contest, follow, view, view, count, lock, lock, lock, lock]
ROLES += [like, like, queue_up, break_constraint, lock_product, check_out, check_out, check_out]
ROLES += [go_to_sale, go_to_sale, take_permits, take_permits, enqueue, work, work]


def is_served(client: Client) -> bool:
    """Whether a new call to each feature succeeds."""
    lines, order = some_lines(client, most=1), next(client.workload.orders)
    calls = [
        client.call("restock", {"id": client.new_id(), "items": lines}),
        client.call("reserve", {"id": str(order), "items": lines, "hold_ms": 3_600_000}),
        client.call("apply", {"key": order, "action": "confirmed", "id": client.new_id()}),
        client.call("events", {"after": 0}),
        view(client),
        like(client),
        client.call("leave", {"user": client.user}),
        client.call("flush", {}),
        client.call("values", {"key": [0]}),
    ]
    for name in "ab":
        grant = client.call("acquire", {"name": name, "mode": "exclusive", "wait_ms": 5000, "lease_ms": 2500})
        if not grant.ok:
            return False
        write_fenced(client, name, grant.answer["token"])
        calls += [client.call(step, {"handle": grant.answer["handle"]}) for step in ("renew", "unlock")]
    return all(call.ok for call in calls)
