package prove

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMissingCodeIsToldFromAWrongResult(t *testing.T) {
	for message, missing := range map[string]bool{
		"E   AttributeError: module 'shop' has no attribute 'total'":                        true,
		"TypeError: shop.total is not a function":                                           true,
		"E   assert 1 == 0, b'Traceback\\nImportError: cannot import name total from shop'": true,
		"    main_test.go:9: go build: ./main.go:4:2: undefined: total":                     true,
		"E   AttributeError: 'NoneType' object has no attribute 'total'":                    false,
		"E   assert 3 == 4":                       false,
		"    shop_test.go:12: total is 3, want 4": false,
	} {
		assert.Equal(t, missing, missesCode.MatchString(message), message)
	}
}
