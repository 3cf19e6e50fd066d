import unittest

from cart import Cart


class ShopTest(unittest.TestCase):
    def test_empty_cart_costs_nothing(self):
        self.assertEqual(Cart().total(), 0)

    def test_small_order_pays_shipping(self):
        cart = Cart()
        cart.add("tea", 450, 2)
        self.assertEqual(cart.total(), 1395)

    def test_adding_a_product_twice(self):
        cart = Cart()
        cart.add("tea", 450, 1)
        cart.add("tea", 450, 2)
        self.assertEqual((cart.subtotal(), len(cart.lines)), (1350, 1))

    def test_shipping_is_free_from_fifty(self):
        cart = Cart()
        cart.add("kettle", 5000, 1)
        self.assertEqual(cart.total(), 5000)
