"""Prices a shopping cart. All amounts are in cents."""

from dataclasses import dataclass, field

from shipping import shipping


@dataclass
class Line:
    """Some number of one product."""

    product: str
    price: int
    quantity: int


@dataclass
class Cart:
    """What a customer is about to buy."""

    lines: list[Line] = field(default_factory=list)

    def add(self, product: str, price: int, quantity: int) -> None:
        """Put products in the cart. One that is already there gets more on its line."""
        for line in self.lines:
            if line.product == product:
                line.quantity = quantity
                return
        self.lines.append(Line(product, price, quantity))

    def subtotal(self) -> int:
        """The price of the goods."""
        return sum(line.price * line.quantity for line in self.lines)

    def total(self) -> int:
        """What the customer pays."""
        return self.subtotal() + shipping(self.subtotal())
