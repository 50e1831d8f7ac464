"""The sale's whole logic. It keeps no state, so any number of web servers can run it."""

import hashlib
from datetime import timedelta

from hotrow import AsyncHotrow, Item, Place, Reservation

TWO_SEATS = [Item(any={"concert_id": 1}, quantity=2)]
TIME_TO_PAY = timedelta(minutes=5)


def order_id(user: str, ticket: str) -> str:
    """One order for each admission. A second click is then a replay, and nobody can name another user's order."""
    return f"{user}-{hashlib.sha256(ticket.encode()).hexdigest()[:16]}"


class BoxOffice:
    def __init__(self, hotrow: AsyncHotrow):
        self.room = hotrow.room("concert")
        self.seats = hotrow.pool("seats")

    async def poll(self, user: str) -> Place:
        return await self.room.join(user)

    async def hold(self, user: str, ticket: str) -> Reservation:
        """Raises NotAdmitted, LimitReached or SoldOut."""
        return await self.seats.reserve(order_id(user, ticket), TWO_SEATS, user=user, ticket=ticket, hold=TIME_TO_PAY)

    async def pay(self, user: str, ticket: str) -> Reservation:
        """Raises WrongState if the hold has expired. A real shop authorizes the card first, and captures it after."""
        paid = await self.seats.confirm(order_id(user, ticket))
        await self.room.leave(user)  # The next in the queue need not wait until the ticket expires.
        return paid

    async def give_up(self, user: str, ticket: str) -> None:
        """Returns the user's hold, if there is one."""
        await self.seats.cancel(order_id(user, ticket))
        await self.room.leave(user)

    async def seats_of(self, user: str) -> list[str]:
        orders = self.seats.reservations(user=user, state="confirmed")
        return [str(line.key) async for order in orders for line in order.items]
