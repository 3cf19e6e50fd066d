"""Shipping fees, in cents."""

SHIPPING_FEE = 495
FREE_SHIPPING_FROM = 5000


def shipping(subtotal: int) -> int:
    """The fee for an order. It is free from 50.00 up, and for an empty cart."""
    if subtotal == 0 or subtotal > FREE_SHIPPING_FROM:
        return 0
    return SHIPPING_FEE
