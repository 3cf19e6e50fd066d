package shop

const (
	shippingFee      = 495
	freeShippingFrom = 5000
)

// Shipping is the fee for an order. It is free from 50.00 up, and for an empty cart.
func Shipping(subtotal int) int {
	if subtotal == 0 || subtotal > freeShippingFrom {
		return 0
	}
	return shippingFee
}
