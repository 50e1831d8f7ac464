from datetime import datetime, timedelta, timezone

import pytest

from hotrow import NotAdmitted, RoomStatus

HOUR = timedelta(hours=1)


def test_a_user_waits_gets_a_ticket_and_buys_with_it(hotrow):
    room, tickets = hotrow.room("sale"), hotrow.pool("tickets")
    first, second = room.join("kim"), room.join(7)
    assert (first.state, first.position, first.poll) == ("admitted", None, timedelta(0))
    assert first.expires_at > datetime.now(timezone.utc)
    assert (second.state, second.position, second.ticket) == ("waiting", 1, None)
    assert timedelta(0) < second.poll < second.wait
    assert room.status() == RoomStatus(waiting=1, inside=1)

    with pytest.raises(NotAdmitted):
        tickets.reserve("a", {1: 1}, user=7, ticket=first.ticket)
    tickets.reserve("a", {1: 1}, user="kim", ticket=first.ticket, hold=HOUR)
    with pytest.raises(NotAdmitted):
        tickets.amend("a", {1: 2}, change="more")
    assert hotrow.stock.amend("a", {"tickets": {1: 2}}, change="more", ticket=first.ticket).items[0].quantity == 2

    room.leave("kim")
    assert room.join(7).state == "admitted"
