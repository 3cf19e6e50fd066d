package shop

import "testing"

func TestEmptyCartCostsNothing(t *testing.T) {
	var cart Cart
	if got := cart.Total(); got != 0 {
		t.Errorf("Total() = %d, want 0", got)
	}
}

func TestSmallOrderPaysShipping(t *testing.T) {
	var cart Cart
	cart.Add("tea", 450, 2)
	if got := cart.Total(); got != 1395 {
		t.Errorf("Total() = %d, want 1395", got)
	}
}

func TestAddingAProductTwice(t *testing.T) {
	var cart Cart
	cart.Add("tea", 450, 1)
	cart.Add("tea", 450, 2)
	if got := cart.Subtotal(); got != 1350 || len(cart.Lines) != 1 {
		t.Errorf("Subtotal() = %d on %d lines, want 1350 on 1", got, len(cart.Lines))
	}
}

func TestShippingIsFreeFromFifty(t *testing.T) {
	var cart Cart
	cart.Add("kettle", 5000, 1)
	if got := cart.Total(); got != 5000 {
		t.Errorf("Total() = %d, want 5000", got)
	}
}
