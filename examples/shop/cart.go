// Package shop prices a shopping cart. All amounts are in cents.
package shop

// A Line is some number of one product.
type Line struct {
	Product  string
	Price    int
	Quantity int
}

// A Cart is what a customer is about to buy.
type Cart struct {
	Lines []Line
}

// Add puts products in the cart. A product that is already there gets more on its line.
func (c *Cart) Add(product string, price, quantity int) {
	for _, line := range c.Lines {
		if line.Product == product {
			line.Quantity += quantity
			return
		}
	}
	c.Lines = append(c.Lines, Line{product, price, quantity})
}

// Subtotal is the price of the goods.
func (c *Cart) Subtotal() int {
	total := 0
	for _, line := range c.Lines {
		total += line.Price * line.Quantity
	}
	return total
}

// Total is what the customer pays.
func (c *Cart) Total() int {
	return c.Subtotal() + Shipping(c.Subtotal())
}
